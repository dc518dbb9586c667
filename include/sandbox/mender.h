/*
 * fuse-overlayfs (1.10 to 1.14 at least) decides whether a name needs a whiteout from where the file first stood,
 * not from where it stands now. So a project entry that was replaced by a rename comes back when its replacement is
 * deleted or moved. Every entry leaves its place in the upper layer by a rename of the daemon's. The mender sees
 * those, and adds the whiteout in the same step wherever the project has the name. A daemon that needs no help gets
 * none.
 */
#pragma once

#include "base/error.h"

/* Where a daemon's root has the project, and the directory that holds upper/. */
#define DAEMON_LOWER "/lower"
#define DAEMON_LAYER "/layer"

/*
 * For a process that is confined in such a root and about to become the daemon. Returns in a child, while the
 * parent serves it, and in the end exits with its exit code. Under another seccomp listener the child goes
 * unserved.
 */
int mender_start(struct error *err);

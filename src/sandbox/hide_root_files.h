/*
 * Takes away what uid 0 has by ownership alone. With no capability at all it could still read /etc/shadow and write
 * /proc/sys; here they become as far out of reach as they are for any user.
 */
#pragma once

#include "sandbox/rootfs.h"

/*
 * On the host, as root: mounts the system directories so that they seem to belong to nobody. That takes
 * CAP_SYS_ADMIN and a file system that can map ids; where it fails, the step's tree stays -1.
 */
void hide_root_by_idmap(const struct plan *plan, struct trees *trees);

/* Adds the system directories that were not disowned. */
void hide_root_list_unmapped(const struct plan *plan, const struct trees *trees, struct strv *owned);

/* In the built root: masks what others may not read in the places of those directories that hold settings. */
int hide_root_by_masks(const struct mount_table *mounts, const struct plan *plan, const struct strv *owned,
		       struct error *err);

/* In the built root: covers the parts of /proc that reach beyond the sandbox. */
int hide_root_in_proc(const struct mount_table *mounts, const struct plan *plan, bool as_root, struct error *err);

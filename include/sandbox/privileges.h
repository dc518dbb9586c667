/* Gives up what set-up needed. Each function checks its result, and none can be undone. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/*
 * Moves into a second user namespace, where the caller has its own ids again, owns none of the other namespaces and
 * can create no more; then drops every capability. settings is /proc/sys, opened before it was covered.
 */
int privileges_drop_all(int settings, uid_t uid, gid_t gid, struct error *err);

/* Keeps only the capabilities that serving an overlay takes. */
int privileges_keep_file_powers(struct error *err);

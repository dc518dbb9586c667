/* Gives up what set-up needed. Each function checks its result, and none can be undone. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

/*
 * Moves into a second user namespace, where the caller has its own ids again and owns none of the namespaces made
 * so far. proc is the sandbox's /proc, and settings its sys, opened before that was covered.
 */
int privileges_descend(int proc, int settings, uid_t uid, gid_t gid, bool may_nest, struct error *err);

/* Joins a new, empty session keyring. */
int privileges_leave_keyring(struct error *err);

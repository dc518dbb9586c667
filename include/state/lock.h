/*
 * One user of a sandbox at a time. The lock proper is an flock on its directory, which dies with its holder. The
 * file "lock" names the holder, in the form that the shell script writes and obeys.
 */
#pragma once

#include <sys/types.h>

#include "state/sandbox.h"

/* Fails with the holder's pid if the sandbox is in use. */
int sandbox_lock(struct sandbox *sandbox, struct error *err);
/* Without waiting: whether it is free. If so, no other process gets it before sandbox_lock(). */
bool sandbox_reserve(const struct sandbox *sandbox);
void sandbox_unlock(struct sandbox *sandbox);

/* The live process that the lock file names, or 0. */
pid_t sandbox_holder(const struct sandbox *sandbox);

/* Whether that process has the directory open, and so is not just one with the holder's number. */
bool sandbox_is_open_in(const struct sandbox *sandbox, pid_t pid);

bool sandbox_has_lock_file(const struct sandbox *sandbox);

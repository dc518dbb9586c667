/*
 * Gives a sandbox the new path of a directory that has moved: its name, and every path that it records. Each step
 * can be repeated, so the next action finishes what a kill has cut short.
 */
#pragma once

#include "state/sandbox_list.h"

/* No sandbox of that name may be at path. Takes the lock meanwhile, and fails with EBUSY if another has it. */
int relocate_sandbox(const struct state *state, const struct sandbox_list_entry *entry, const char *path,
		     struct error *err);

/* The same for its part of this name, which becomes part. */
int relocate_part(struct sandbox *whole, const char *name, const struct sandbox *part, struct error *err);

/* Finds what a program needs in order to start: the links to it, its installation and its interpreter. */
#pragma once

#include "plan/host/facts.h"

/* For the command, and the programs that the run starts with it: adds whatever the mounts so far do not show. */
void gather_command(struct facts *facts);

/*
 * Shows, read-only, a file or directory that the user's own settings name; for a program, also its installation and
 * its interpreter. reason must outlive the facts. One that exists and cannot be shown gets a line that says why.
 * The masks must be known, as they are once facts_gather() comes to the agents.
 */
void tools_show_named(struct facts *facts, const char *path, const char *reason, struct report *report);

/* Shows what an entry of a directory of PATH needs. dir is open, and path is its real path. */
void tools_show_entry(struct facts *facts, int dir, const char *path, const char *name, const char *reason,
		      struct report *report);

/* Shows what a real directory of programs was installed with. Returns whether that is more than a library. */
bool tools_show_installation(struct facts *facts, const char *bin, const char *reason);

/* The PATH that the command will have; or NULL. */
const char *tools_search_path(const struct facts *facts);

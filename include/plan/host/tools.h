/* Finds what the command needs in order to start, and the active nvm and conda environments. */
#pragma once

#include "plan/host/facts.h"

/* Adds read-only mounts and links for whatever the mounts so far do not show. */
void gather_tools(struct facts *facts);

/*
 * Shows, read-only, a file or directory that the user's own settings name; for a program, also its installation and
 * its interpreter. reason must outlive the facts. One that exists and cannot be shown gets a line that says why.
 */
void tools_show_named(struct facts *facts, const char *path, const char *reason, struct report *report);

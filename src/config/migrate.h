/* Takes the lines of 0.1.0's template out of a user's config, since they would undo today's defaults. */
#pragma once

#include "config/policy.h"

/* Rewrites the config, once and with a backup, and leaves a warning that says so. One that is read-only stays. */
void migrate_file(struct policy *policy, const char *path);

/*
 * For a config that has not been rewritten: its text with those lines blank, for the caller to free. NULL if there
 * is nothing to migrate.
 */
char *migrate_text(const char *path, const char *text);

/* Keeps sandboxes with the directories that they were made for, when the host has moved or replaced those. */
#pragma once

#include "cmd/actions.h"
#include "state/sandbox_list.h"

/* Whether a sandbox was made for this very directory, at whatever path. */
bool moved_has_sandbox(const struct context *context, const char *path);

/*
 * For a project that has just been found: brings it the sandboxes that are provably its own, and sends away those
 * that are another directory's. Returns 1 if it has to be found again, at *path, which is replaced by the old one
 * for an action on a run that is still going there.
 */
int moved_follow(const struct context *context, struct project *project, char **path, struct error *err);

/* The new path of its directory, if that is found near its old place, for the caller to free; or NULL. */
char *moved_search(const struct sandbox_list_entry *entry);
/* Moves each sandbox for which there is one. */
void moved_follow_all(const struct context *context);

/* Names the sandboxes that may hold the project's changes though nothing proves it, and sets
 * changes_may_be_elsewhere. */
void moved_warn_of_others(struct context *context, const struct project *project);

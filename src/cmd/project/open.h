/* Looks up, locks and opens the sandboxes of the chosen projects. */
#pragma once

#include "cmd/actions.h"

/* Finds their sandboxes and changes nothing. paths, unless it is NULL, gets their real paths. */
int projects_look_up(struct context *context, struct projects *projects, struct strv *paths, struct error *err);

/* Finds and opens them for a review, which works during a run. What a crash left is put right first. */
int projects_open_to_read(struct context *context, struct projects *projects, struct strv *paths,
			  struct error *err);

/* Finds, locks and opens them; with --dry-run, only reads. They are not yet normalized. */
int projects_open_locked(struct context *context, struct projects *projects, struct error *err);
/* The same, and normalizes them. */
int projects_open_normalized(struct context *context, struct projects *projects, struct error *err);
/*
 * Call it after an action that works during a run, with its result, whether or not that is a failure. Writes back
 * what it did to the copies, and returns the result of the whole.
 */
int projects_close(struct context *context, struct projects *projects, int code);

/* Fails, short of --force, if a power loss may have cut the project's files short. */
int project_check_power_loss(const struct context *context, const struct project *project, struct error *err);

/* Gets hold of the chosen projects, in the ways that actions need. */
#pragma once

#include "cmd/actions.h"

/* Finds their sandboxes and changes nothing. paths, unless it is NULL, gets their real paths. */
int project_access_find(struct context *context, struct projects *projects, struct strv *paths, struct error *err);

/* Finds and opens them for a review, which works during a run. What a crash left is put right first. */
int project_access_read(struct context *context, struct projects *projects, struct strv *paths, struct error *err);

/* Finds, locks and opens them; with --dry-run, only reads. They are not yet settled. */
int project_access_write(struct context *context, struct projects *projects, struct error *err);
/* The same, and settles them. */
int project_access_normalized(struct context *context, struct projects *projects, struct error *err);
/* Fails, short of --force, if a power loss may have cut the project's files short. */
int project_access_check_complete(const struct context *context, const struct project *project, struct error *err);

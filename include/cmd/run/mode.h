/* What a run does differently in each --mode. */
#pragma once

#include "cmd/actions.h"

/* Where the empty directory of --mode=none is inside, when no project is named. */
#define MODE_NONE_MOUNT "/scratch"

/* The directory in the state that counts as the project of such a run. The caller frees it. */
char *mode_none_project(const struct user *user);
/* If that is the project: makes it, and unless a name was given, takes the first of its sandboxes that is free. */
int mode_none_reserve_sandbox(struct context *context, struct project *project, struct error *err);

/* The last step before the run. */
int mode_prepare(const struct context *context, struct project *project, struct error *err);
/* After it, in place of the summary of a review. */
void mode_report(const struct context *context, const struct project *project);

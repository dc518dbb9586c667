/* Tells the words of a command line that name a path inside a project from those that name a project. */
#pragma once

#include "cmd/actions.h"

/* The absolute path that was typed. Its last component is not followed, since a link can be a change too. */
char *paths_resolve(const struct context *context, const char *typed);

/*
 * Gives the project, which has been found, the paths in it that the command line names. It checks them,
 * except for --check-diff, which does that after its review, since a path may exist only in a commit.
 */
int paths_narrow(const struct context *context, struct project *project, struct error *err);
/* Fails if neither the project nor its sandbox has one of them. */
int paths_check(const struct project *project, struct error *err);

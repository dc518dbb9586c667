/* The commands that settle what a sync has left. Each acts on what it is printed for, and on nothing else. */
#pragma once

#include "cmd/actions.h"

/* After a sync: advises on the conflicts and the held changes. Returns whether any change was refused. */
bool advice_on_refused(const struct context *context, const struct project *project);

/* The command that gives up a repository's commits, refs and index, for the caller to free. */
char *advice_discard_repository(const struct project *project, const struct repository *repository);

/* The command whose patch shows what this sync refused, even if git ignores it. The caller frees it. */
char *advice_read_patch(const struct project *project);

/* After a discard: says so if a commit that stays pending has the change to a discarded file. */
void advice_on_committed(const struct context *context, const struct project *project);

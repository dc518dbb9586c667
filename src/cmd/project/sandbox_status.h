/* What state one sandbox is in, for the actions that go through all of them. */
#pragma once

#include "cmd/actions.h"
#include "state/sandbox_list.h"

enum sandbox_status { SANDBOX_IDLE, SANDBOX_RUNNING, SANDBOX_CRASHED, SANDBOX_ORPHANED, SANDBOX_UNREADABLE };
extern const char *const sandbox_status_words[];

/* Finds it, changing nothing. For an unreadable one err says why. */
enum sandbox_status sandbox_status_find(struct context *context, const struct sandbox_list_entry *entry,
					struct projects *one, struct error *err);
enum sandbox_status sandbox_status_of(const struct sandbox *sandbox);

/* The number of its pending changes and commits, whatever patterns hide; -1 if they cannot be reviewed. */
long sandbox_status_pending(struct context *context, struct project *project);

/* What state one sandbox is in, for the actions that go through all of them. */
#pragma once

#include "cmd/actions.h"
#include "state/sandbox_list.h"

enum condition { CONDITION_IDLE, CONDITION_RUNNING, CONDITION_CRASHED, CONDITION_ORPHANED, CONDITION_UNREADABLE };
extern const char *const condition_words[];

/* Finds it, changing nothing. For an unreadable one err says why. */
enum condition condition_find(struct context *context, const struct sandbox_list_entry *entry, struct projects *one,
			      struct error *err);
enum condition condition_of(const struct sandbox *sandbox);

/* The number of its pending changes and commits, whatever patterns hide; -1 if it has a layer that cannot be
 * reviewed. */
long condition_pending(struct context *context, struct project *project);

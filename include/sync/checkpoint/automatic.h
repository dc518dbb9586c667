/*
 * Takes the checkpoints that nobody asks for, within the limit on their size, and enters them in the history. A
 * failure costs that checkpoint and nothing else.
 */
#pragma once

#include "sync/checkpoint/take.h"

/* A fanotify group that is to hear of later changes. */
struct change_watch {
	int group;
	bool is_complete; /* the result: it has every directory that matters */
};

/*
 * The project is open, and either locked and normalized, or running and under live_lock(). Nothing is added if the
 * layers are as the newest checkpoint has them. watch may be NULL.
 */
void automatic_checkpoint(const struct project *project, struct change_watch *watch);

bool automatic_is_on(const struct policy *policy);

/*
 * Takes one whatever the limit, as a restore does of what it replaces, and keeps it from being thinned out.
 * It is on disk on return. Returns its number.
 */
int64_t automatic_displaced(const struct project *project, struct store *store, struct ignored_choice choice,
			    struct checkpoint *checkpoint, struct error *err);

/* If the entry's file, which is given, has any secret, makes it one that is left out, and returns true. */
bool automatic_leave_out_secrets(struct manifest_entry *entry, struct dir_entry file);

/*
 * Tells what the user saves on another branch than the one that a sandbox has stayed on from what was uncommitted
 * before the switch. The sandbox goes on seeing only the latter, which the position lists as followed.
 */
#pragma once

#include "sync/git/behind_layer.h"

/* Adds those saves to the differences from the host's index to the sandbox's commit. */
int behind_saves_add(const struct own_checkout *self, struct index_diff *differences);

/* After a sync: what it has applied is the sandbox's own work, and not such a save. */
void behind_saves_pass_applied(struct project *project);

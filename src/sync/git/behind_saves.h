/*
 * Tells what the user saves on another branch than the one that a sandbox has stayed on from what was uncommitted
 * before the switch. The sandbox goes on seeing only the latter, which the position lists as followed.
 */
#pragma once

#include "sync/git/behind_layer.h"

/* Lists those saves, as differences from the host's files to its index. They only tell whether there is a file. */
int behind_saves_list(const struct own_checkout *self, struct index_diff *saves);

/* How much of the state directory's file system a running sandbox has written to. */
#pragma once

#include "run/disk_reserve.h"

struct disk_usage {
	struct disk_amount all;
	struct disk_amount recent; /* in files that have changed since reserve->since */
};

/* Stops early, and returns true, once recent has reached enough of either kind. */
bool disk_usage_measure(const struct disk_reserve *reserve, struct disk_amount enough, struct disk_usage *usage);

/* Frees the space that the state's recently changed files hold and have not written to. No contents change. */
void disk_usage_release_unwritten(const struct disk_reserve *reserve);

/* How much of the state directory's file system a running sandbox has written to. */
#pragma once

#include "run/room.h"

struct usage {
	struct room_amount all;
	struct room_amount recent; /* in files that have changed since room->since */
};

/* Stops early, and returns true, once recent has reached enough of either kind. */
bool usage_measure(const struct room *room, struct room_amount enough, struct usage *usage);

/* Frees the space that the state's recently changed files hold and have not written to. No contents change. */
void usage_release_unwritten(const struct room *room);

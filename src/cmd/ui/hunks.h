/* Lets the user apply some parts of one modified text file: its hunks, and its change of mode. */
#pragma once

#include "cmd/ui/prompt.h"
#include "sync/files/pending.h"

enum hunks_result {
	PARTS_NOT_OFFERED, /* it can be taken only whole, and nothing was asked */
	PARTS_NONE,
	PARTS_TAKEN, /* if not all were, the change is now partial */
};

/* Returns an enum hunks_result. Sets *quit if the user wants no more questions. */
int hunks_choose(const struct view *view, const struct pending *pending, struct change *change, bool *quit,
		 struct error *err);

/* Changes as lines for a person. */
#pragma once

#include "cmd/ui/view.h"
#include "sync/files/changes.h"

enum listing {
	LIST_ALL,
	LIST_CHOSEN,
	LIST_REFUSED, /* not chosen, for a reason other than the user's own choice */
};

/* Each path is shown below prefix, which may be "". */
void list_changes(const struct view *view, const struct changes *changes, const char *prefix, enum listing listing);

/* One line. With whole, a directory's stands for all that it holds. */
void list_change(const struct view *view, const struct changes *changes, const struct change *change,
		 const char *prefix, bool whole);

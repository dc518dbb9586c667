/* --stat: a line and a bar for each file, as in git diff. */
#pragma once

#include "cmd/ui/patch.h"
#include "sync/files/changes.h"

/* There may be a million, so the name is made only when it is needed. */
struct stat_row {
	const struct change *change;
	const char *prefix;
	bool renamed;
	bool binary;
	int width;       /* of the name, in columns */
	int64_t removed; /* lines; of a binary file, the old size and the new */
	int64_t added;
	const char *remark; /* or NULL */
};

NAMED_VEC(stat_rows, struct stat_row);

/* The patch gives the counts; the change, the prefix and the remark must outlive the rows. */
void stat_add(struct stat_rows *rows, const struct change *change, const char *prefix,
	      const struct file_patch *patch, const char *remark);
/* The bars fit into columns. Names are never cut short. */
void stat_print(const struct view *view, const struct stat_rows *rows, int columns);
void stat_rows_free(struct stat_rows *rows);

/* --stat: a line and a bar for each file, as in git diff. */
#pragma once

#include "render/patch.h"

struct stat_row {
	char *name; /* safe to show */
	int width;  /* of the name, in columns */
	bool binary;
	int64_t removed; /* lines; of a binary file, the old size and the new */
	int64_t added;
	const char *remark; /* or NULL */
};

struct stat_rows {
	struct stat_row *items;
	size_t len;
	size_t capacity;
};

/* remark must outlive the rows. */
void stat_add(struct stat_rows *rows, const struct file_patch *patch, const char *remark);
/* The bars fit into columns. Names are never cut short. */
void stat_print(const struct view *view, const struct stat_rows *rows, int columns);
void stat_rows_free(struct stat_rows *rows);

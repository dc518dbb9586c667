/* The indexes that a server answers from. All text that comes out of them is escaped. */
#pragma once

#include "base/buf.h"
#include "base/vec.h"
#include "docs/database.h"

enum { QUERY_LIMIT = 1000, QUERY_WORD_LIMIT = 32, HIT_LIMIT = 50 };

struct docs_index {
	const char *name;
	sqlite3 *database;
};

struct indexes {
	VEC(struct docs_index) open;
};

/* The docs are named by the last component of path, which is borrowed. */
int indexes_add(struct indexes *indexes, const char *path, struct error *err);
void indexes_free(struct indexes *indexes);

/* The names, with commas between them. The caller frees it. */
char *indexes_names(const struct indexes *indexes);

/* Appends the best hits in those docs, or with NULL in all. No character of the query has a special meaning. */
int indexes_search(const struct indexes *indexes, const char *docs, const char *query, size_t limit,
		   struct buf *out, struct error *err);

/* Appends as much of /docs/NAME/PAGE as suits one answer, from that part on. */
int indexes_read(const struct indexes *indexes, const char *path, int64_t part, struct buf *out, struct error *err);

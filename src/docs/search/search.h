/* The indexes that a server answers from. All text that comes out of them is escaped. */
#pragma once

#include "base/buf.h"
#include "base/vec.h"
#include "docs/database.h"

enum { QUERY_LIMIT = 1000, QUERY_WORD_LIMIT = 32, HIT_LIMIT = 50 };

struct volume {
	const char *name;
	sqlite3 *database;
};

struct library {
	VEC(struct volume) volumes;
};

/* The docs are named by the last component of path, which is borrowed. */
int library_add(struct library *library, const char *path, struct error *err);
void library_free(struct library *library);

/* The names, with commas between them. The caller frees it. */
char *library_names(const struct library *library);

/* Appends the best hits in those docs, or with NULL in all. No character of the query has a special meaning. */
int library_search(const struct library *library, const char *docs, const char *query, size_t limit,
		   struct buf *out, struct error *err);

/* Appends as much of /docs/NAME/PAGE as suits one answer, from that part on. */
int library_read(const struct library *library, const char *path, int64_t part, struct buf *out, struct error *err);

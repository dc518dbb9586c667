/*
 * What the project held when a run began, taken while the command starts. It answers what the files themselves no
 * longer can once the host has edited, deleted or swapped them. It ends with the process, and may be partial.
 */
#pragma once

#include <stdatomic.h>

#include "base/vec.h"
#include "change/content.h"

/* Paths and identities are kept as hashes. */
struct census_entry {
	uint64_t path;
	uint64_t identity; /* 0: it had changed by the time that it was seen */
};

struct census_text {
	char *path;
	struct identity was;
	struct buf content;
	size_t stowed_len;
	bool loaded;
};

struct census_entries {
	struct census_entry *items;
	size_t len;
	size_t capacity;
};

struct census {
	char *source; /* the host directory */
	int64_t start;
	struct census_entries entries;
	/* The files edited most recently, which are the likeliest to be edited next. */
	VEC(struct census_text) texts;

	/* While it is not -1, a nameless file holds the entries and the texts' contents. */
	int stowed;
	size_t stowed_entries;

	/* Kept apart, so that one thread can add while another takes the census. */
	struct census_entries added;
	bool crowded; /* an addition found no room */
	bool whole;   /* all that the host created has been added */
};

/* One for each directory whose changes are reviewed. */
struct censuses {
	struct census *items;
	size_t len;
	size_t capacity;
};

/* Before the run: adds an empty census of source. */
void censuses_add(struct censuses *censuses, const char *source, int64_t start);

/* The census of source, or NULL. */
struct census *censuses_find(const struct censuses *censuses, const char *source);
void censuses_free(struct censuses *censuses);

enum census_answer { CENSUS_UNSEEN, CENSUS_SEEN, CENSUS_SAME, CENSUS_DIFFERENT };

/* Walks the project until it is done or *stop is set. */
void census_take(struct census *census, int project, const atomic_bool *stop);

/* Moves the bulk of a large census out of memory until it is closed, if the directory has room for it. */
void census_stow(struct census *census, const char *dir);

/* Notes a path that the host created since. */
void census_add(struct census *census, const char *path);

/* Says that census_add() has been told of every such path. */
void census_vouch(struct census *census);

/* Must come between the last addition and the first question. */
void census_close(struct census *census);

/* Whether path was there with this identity. A census of NULL has seen nothing. */
enum census_answer census_ask(const struct census *census, const char *path, const struct identity *identity);

/* Whether each name that the directory at path has held during the run is known. */
bool census_knows_all_in(const struct census *census, const char *path);
const struct census_text *census_text(const struct census *census, const char *path);
void census_free(struct census *census);

/* Whether a ctime may lie after start. */
bool changed_since(int64_t ctime, int64_t start);

/* Whether a directory shows signs of having been moved to its place after start. */
bool moved_since(const struct identity *directory, int64_t start);

/* Entries of git's index: how they differ from a tree's, and setting them. */
#pragma once

#include "sync/git/command.h"

/* A side is "MODE ID", or "" where there is no entry. A new one may also be as in sync/git/intent_to_add.h. */
struct difference {
	char *path;
	char *old; /* of an unmerged path: a "MODE ID STAGE" line for each stage */
	char *new;
};

struct differences {
	struct difference *items;
	size_t len;
	size_t capacity;
};

/* Adds the five words of git's ":MODE MODE ID ID STATUS". False if line has another form. */
bool difference_split(const char *line, struct strv *words);

/* From the index to tree. */
int differences_from_index(const struct git *git, const char *tree, struct differences *out, struct error *err);

/* From one commit to another, either of which may be NULL for none. */
int differences_between(const struct git *git, const char *old, const char *new, struct differences *out,
			struct error *err);
const struct difference *differences_find(const struct differences *differences, const char *path);
void differences_add(struct differences *differences, const char *path, const char *old, const char *new);
void differences_sort(struct differences *differences);
void differences_free(struct differences *differences);

/*
 * 1 and what a checkout would write at path, after filters and line endings, if a side is a file or a link of at
 * most limit bytes; else 0.
 */
int index_load_file(const struct git *git, const char *side, const char *path, size_t limit, struct buf *out,
		    struct error *err);

/* Gives each path its new side. */
int index_advance(const struct git *git, const struct differences *differences, struct error *err);

/* Gives the old side back to each path that still has the new one. */
int index_retreat(const struct git *git, const struct differences *differences, struct error *err);
/* Once the files are in place: restores what git had noted of them, a sparse checkout's marks included. */
int index_refresh(const struct git *git, const struct differences *differences, struct error *err);

/* Compares git's index and trees entry by entry, and sets entries in the index. */
#pragma once

#include "sync/git/command.h"

/* old and new are "MODE ID", or "" where there is no entry. new may also be as in sync/git/intent_to_add.h. */
struct index_diff_entry {
	char *path; /* first, for compare_strings() */
	char *old;  /* of an unmerged path: a "MODE ID STAGE" line for each stage */
	char *new;
};

NAMED_VEC(index_diff, struct index_diff_entry);

/* Adds the five words of git's ":MODE MODE ID ID STATUS". False if line has another form. */
bool index_diff_split_line(const char *line, struct strv *words);

/* Lists the differences from the index to tree. */
int index_diff_to_tree(const struct git *git, const char *tree, struct index_diff *out, struct error *err);

/* Lists the differences from one commit to another, either of which may be NULL for the empty tree. */
int index_diff_commits(const struct git *git, const char *old, const char *new, struct index_diff *out,
		       struct error *err);
const struct index_diff_entry *index_diff_find(const struct index_diff *differences, const char *path);
void index_diff_add(struct index_diff *differences, const char *path, const char *old, const char *new);
void index_diff_sort(struct index_diff *differences);
void index_diff_free(struct index_diff *differences);

/*
 * If side is a file or a link of at most limit bytes, returns 1 and what a checkout would write at path, after
 * filters and line endings; else 0.
 */
int index_load_file(const struct git *git, const char *side, const char *path, size_t limit, struct buf *out,
		    struct error *err);

/* An editor's "git status" holds the index's lock for a moment. Fails if the lock outlasts that. */
int index_await_lock(const struct git *git, const struct index_diff *differences, struct error *err);

/* Gives each path its new side. */
int index_apply(const struct git *git, const struct index_diff *differences, struct error *err);

/* Gives the old side back to each path that still has the new one. */
int index_revert(const struct git *git, const struct index_diff *differences, struct error *err);
/* Once the files are in place: restores what git had noted of them, a sparse checkout's marks included. */
int index_refresh(const struct git *git, const struct index_diff *differences, struct error *err);

/*
 * Merges the sandbox's index with the host's, entry by entry. Git rewrites the file on every status, so what the
 * sandbox staged is found by comparing with its base: a copy of the index that it started from, in "index-bases".
 */
#pragma once

#include "sync/project.h"

/* Lists the differences from the base to tree. Returns 0 if there is no base, else 1. */
int index_merge_diff_base(const struct project *project, const struct checkout *checkout, const char *tree,
			  struct index_diff *out, struct error *err);
/*
 * Fills in checkout->staged. An entry that the host has changed too stays the host's, and blocks the checkout if
 * the sandbox's commits change it.
 */
int index_merge_find_staged(const struct project *project, const struct repository *repository,
			    struct checkout *checkout, struct error *err);

/* Keeps index, an open file, as the base for the git directory, unless there is one. */
int index_merge_keep_base(const struct project *project, const char *gitdir, int index, struct error *err);

/* The same in the place of any that there is. An index of -1 changes nothing. */
int index_merge_set_base(const struct sandbox *sandbox, const char *gitdir, int index, struct error *err);
/* -1 if there is none. */
int index_merge_open_base(const struct sandbox *sandbox, const char *gitdir);

/* Whether the host's index is no longer the base. */
bool index_merge_is_stale(const struct project *project, const char *gitdir);
bool index_merge_has_bases(const struct project *project);

/* Drops the bases of indexes that the sandbox no longer has. Needs a review. */
void index_merge_drop_bases(const struct project *project);

/* Sets drafting to a git that works on a copy of the host's index. For --dirty=ignore the copy is reset to HEAD. */
int index_merge_draft(const struct project *project, const struct git *git, struct git *drafting,
		      struct error *err);

/*
 * Gives the sandbox the host's present index, or that of commit if there is one, with the staged entries added.
 * Tracked files that the sandbox cannot see are marked skip-worktree, so that git does not take them for deleted.
 */
int index_merge_rebuild(const struct project *project, const struct pending *layer, const struct git *git,
			const char *commit, const struct index_diff *staged, struct error *err);

/*
 * For a discard that leaves the repository, after the files are chosen: chooses the sandbox's index as a partial
 * change, whose content lacks what is staged for the discarded paths.
 */
int index_merge_discard(const struct project *project, const struct repository *repository,
			struct checkout *checkout, struct error *err);

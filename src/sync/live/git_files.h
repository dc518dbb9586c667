/* What writing back has to know of git's own files, and of the records that go with them. */
#pragma once

#include "sync/files/pending.h"
#include "sync/git/gitdir.h"
#include "sync/project.h"

/* Where a path lies in one of the host's git directories. */
struct git_path {
	const char *rest; /* below that directory, or below a work tree's record in it; NULL if it lies in none */
	enum gitdir_role role;
	bool is_own_work_tree; /* it belongs to the record of a work tree that only the sandbox has */
};

/* It remembers the directory that it found last. Zero it, and set the workspace. */
struct git_paths {
	const struct workspace *workspace;
	char *dir;
};

struct git_path git_paths_find(struct git_paths *paths, const char *path);
void git_paths_free(struct git_paths *paths);

/*
 * For an index that the sandbox has been given: its base becomes the one that the copy has for it, or with
 * from_host the host's index.
 */
int git_files_rebase_index(const struct project *project, const struct workspace *workspace, const char *path,
			   bool from_host, struct error *err);

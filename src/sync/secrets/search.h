/* Finds the host's files that may need a copy without their secrets. */
#pragma once

#include "sync/ignored/host_path.h"

struct search {
	struct strv files;
	struct strv skipped;  /* the directories of installed packages */
	struct strv git_dirs; /* of the repositories in the top levels */
	int failure;          /* an errno, if a file may have been missed */
};

/*
 * Adds the .env files in the top levels of the project and of the linked work trees in it, and the files of the
 * repositories that it finds there. common is the git directory of the project's own repository, or NULL.
 */
void search_project(struct search *search, const struct workspace *workspace, const char *common);

/*
 * Whether the host's git ignores the .env file at path, or the one of which that is a backup. One that it ignored
 * in an earlier run counts too, since a sandbox can have the rules changed by a sync.
 */
bool search_is_ignored(struct host_rules *rules, const char *path);

/* Adds the configs and logs of the git directory at path, and those of its submodules and linked work trees. */
void search_git_directory(struct search *search, int root, const char *path);

/* Adds the logs of branches in the directory logs at path. They can be thousands. */
void search_branch_logs(struct search *search, int root, const char *path);
void search_free(struct search *search);

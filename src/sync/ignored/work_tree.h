/*
 * What one work tree's repository adds to its .gitignore files: the global and info/exclude patterns, and the
 * tracked paths. No git runs for this, since every start and exit needs it, and the sandbox's index counts too.
 */
#pragma once

#include "sync/files/pending.h"
#include "sync/git/gitdir_location.h"
#include "sync/ignored/gitignore.h"
#include "sync/ignored/index_paths.h"

struct index {
	struct index_paths paths;
	struct stat_data stat; /* of its file; zeroed if that was so new that it could change unnoticed */
};

NAMED_VEC(indexes, struct index);

void indexes_free(struct indexes *indexes);

struct work_tree_rules {
	const struct workspace *workspace; /* borrowed */
	char *top;
	char *own;         /* the directory with its index */
	bool is_the_hosts; /* if not, the sandbox has made it, and only what is in the layer is read */
	int flags;         /* for gitignore_match() */
	size_t hash_size;
	struct gitignore excludes;
	bool has_read_indexes;
	struct indexes indexes;
};

struct work_tree_rules *work_tree_rules_of_host(const struct workspace *workspace,
						const struct gitdir_location *location);

/* For the layer's directory dir, which is at top. NULL if the sandbox has made no work tree there. */
struct work_tree_rules *work_tree_rules_of_sandbox(const struct workspace *workspace, int dir, const char *top);

/* Whether the host's index or the sandbox's has the absolute path, or something below it. */
bool work_tree_rules_track(struct work_tree_rules *rules, const char *path);
void work_tree_rules_destroy(struct work_tree_rules *rules);

/*
 * Follows a walk of the layer, and says which of its paths git ignores. The rules are those that git would go by
 * inside the sandbox, since a sync brings the .gitignore files along.
 */
#pragma once

#include "sync/files/walk.h"
#include "sync/ignored/work_tree.h"

struct ignore_match {
	const char *pattern; /* NULL if there is none; valid until the next visit of a path that is not below */
	bool rebuildable;    /* it is, or lies in, something of a kind in profiles/rebuildable.list */
	bool is_built;       /* that, or a directory in profiles/build-directories.list */
};

/* One directory on the way to the path that is being visited. */
struct ignore_level {
	size_t depth; /* how many components its absolute path has */
	struct work_tree_rules *tree;
	bool is_top; /* of that work tree, which it then owns */
	bool is_exempt;
	struct gitignore patterns;
	size_t total;              /* of the patterns here and above */
	struct ignore_match match; /* of the directory itself, and so of all in it */
};

struct walk_rules {
	const struct workspace *workspace;
	bool are_the_hosts; /* the sandbox's .gitignore files do not count */
	struct strv project_parts;
	VEC(const char *) parts; /* of the absolute path that is being visited */
	VEC(struct ignore_level) levels;
	struct strv rebuildable;
	struct strv build_directories;

	/* The parts of the host's repository that lie in the project, relative to that. */
	struct strv git_dirs;
	struct strv work_trees;
	bool has_listed_work_trees;
};

/* Call it for each directory that the walk enters, and for any other node of interest. */
struct ignore_match walk_rules_visit(struct walk_rules *rules, const struct node *node);

/*
 * For the node just visited, which matched: whether it, or something in it, is synced all the same. That is a
 * tracked file, a repository of the host's, or a path that the user has named.
 */
bool walk_rules_has_exception(struct walk_rules *rules, const struct node *node, struct ignore_match match);
void walk_rules_free(struct walk_rules *rules);

/* Collects the paths that are held besides the shipped list: the config's, and those that the host's settings name.
 */
#pragma once

#include "base/set.h"
#include "config/policy.h"
#include "sync/git/gitconfig.h"

struct ignoring;
struct workspace;

struct held_rule {
	char *pattern;  /* in lower case, for the sake of file systems that ignore it */
	size_t literal; /* the length of its start that holds no wildcard */
	char *reason;
};

struct held_rules {
	const char *project; /* borrowed, like home */
	const char *home;
	struct held_list *list;     /* the shipped one, once the rules are loaded */
	struct host_rules *ignored; /* what git ignores in the project; or NULL */
	VEC(struct held_rule) all;
	struct strv work_trees; /* those whose settings have been added */
	struct set read;        /* the directories in which other tools' settings have been looked for */
};

void held_rules_load(struct held_rules *rules, const struct policy *policy, const char *project);

/* Lets the rules ask what the host's git ignores. The workspace has to stay open while they do. */
void held_rules_open_ignored(struct held_rules *rules, const struct workspace *workspace,
			     const struct ignoring *ignoring);

/* Holds an absolute path as it is written, each link on the way, and where they lead. */
void held_rules_add_path(struct held_rules *rules, const char *path, const char *reason);

/* Adds the hooks and config files that the host's repository with this work tree takes from the project. */
void held_rules_add_repository(struct held_rules *rules, const char *top);

/* The same for the user's own config alone, as if the project were a work tree. */
void held_rules_add_global(struct held_rules *rules);

/* Why an entry at the path, other than a directory, is held; or NULL. A link there also stands for all below it. */
const char *held_rules_reason(const struct held_rules *rules, const char *path, bool may_be_link);
void held_rules_free(struct held_rules *rules);

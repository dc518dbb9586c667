/* Lists the paths that are held: the shipped ones, the config's, and the files that git's settings make it run. */
#pragma once

#include "config/policy.h"
#include "sync/git/gitconfig.h"

struct held_rule {
	char *pattern;  /* in lower case, for the sake of file systems that ignore it */
	size_t literal; /* the length of its start that holds no wildcard */
	char *reason;
};

struct held_rules {
	const char *project; /* borrowed, like home */
	const char *home;
	VEC(struct held_rule) all;
	struct strv work_trees; /* those whose settings have been added */
};

void held_rules_load(struct held_rules *rules, const struct policy *policy, const char *project);

/* Adds the hooks and config files that the host's repository with this work tree takes from the project. */
void held_rules_add_repository(struct held_rules *rules, const char *top);

/* The same for the user's own config alone, as if the project were a work tree. */
void held_rules_add_global(struct held_rules *rules);

/* Why an entry at the path, other than a directory, is held; or NULL. A link there also stands for all below it. */
const char *held_rules_reason(const struct held_rules *rules, const char *path, bool may_be_link);
void held_rules_free(struct held_rules *rules);

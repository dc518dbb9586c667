/* The paths of a project that the host would run unasked: the shipped list, the config's, and what git is set to
 * use. */
#pragma once

#include "config/policy.h"
#include "sync/git/gitconfig.h"

struct rule {
	char *pattern;  /* in lower case, for the sake of file systems that ignore it */
	size_t literal; /* the length of its start that holds no wildcard */
	char *reason;
};

struct rules {
	const char *project; /* borrowed, like home */
	const char *home;
	VEC(struct rule) all;
	struct strv learnt; /* work trees */
};

void rules_load(struct rules *rules, const struct policy *policy, const char *project);

/* Adds the hooks and config files that the host's repository with this work tree takes from the project. */
void rules_learn(struct rules *rules, const char *top);

/* The same for the user's own config alone, as if the project were a work tree. */
void rules_learn_global(struct rules *rules);

/* Why an entry at the path, other than a directory, is held; or NULL. A link there also stands for all below it. */
const char *rules_reason(const struct rules *rules, const char *path, bool may_be_link);
void rules_free(struct rules *rules);

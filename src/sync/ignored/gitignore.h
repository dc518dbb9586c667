/* Parses and matches the patterns of one file in the format of gitignore(5). Pure. */
#pragma once

#include "base/strv.h"

struct gitignore_pattern {
	char *line;        /* as it was written */
	struct strv parts; /* between the slashes */
	bool negated;
	bool dirs_only;
	bool anchored; /* it is matched against the path, and not just the name */
	char last;     /* the character that a match has to end in, in lower case; or 0 for any */
};

NAMED_VEC(gitignore, struct gitignore_pattern);

void gitignore_parse(struct gitignore *patterns, const struct buf *text);

/*
 * The last pattern that matches, or NULL. parts are the count components of a path, relative to the directory that
 * the patterns are for. flags is 0 or FNM_CASEFOLD.
 */
const struct gitignore_pattern *gitignore_match(const struct gitignore *patterns, const char *const *parts,
						size_t count, bool is_dir, int flags);
void gitignore_free(struct gitignore *patterns);

/* The syntax of git's config files. Pure. */
#pragma once

#include "base/strv.h"

enum { INCLUDE_DEPTH_LIMIT = 10, GITCONFIG_ENTRY_LIMIT = 100000 };

struct gitconfig_entry {
	char *key; /* section[.subsection].name, with the first and last part in lower case */
	char *value;
	size_t start, end; /* in the text that gitconfig_parse() read it from */
};

NAMED_VEC(gitconfig, struct gitconfig_entry);

/* Adds the entries, following no include. False if git would not accept the text. */
bool gitconfig_parse(struct gitconfig *config, const struct buf *text);

/* Appends the line that opens the section of a key. */
void gitconfig_add_header(struct buf *out, const char *key);
void gitconfig_free(struct gitconfig *config);

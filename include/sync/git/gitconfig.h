/* Reads git's config syntax in process, so that git itself need never see one that a sandbox wrote. */
#pragma once

#include "base/strv.h"

struct config_entry {
	char *key; /* section[.subsection].name, with the first and last part in lower case */
	char *value;
	size_t start, end; /* in the text that config_parse() read it from */
};

struct config {
	struct config_entry *items;
	size_t len;
	size_t capacity;
};

/* Adds the entries, following no include. False if git would not accept the text. */
bool config_parse(struct config *config, const struct buf *text);

/*
 * The host's text with each key that ours changed from base. False if the host changed one of those in another way,
 * or a text cannot be read.
 */
bool config_merge(const struct buf *base, const struct buf *host, const struct buf *ours, struct buf *merged);

/* Adds a host file's entries and those of all that it includes, under whatever condition. What is unreadable is
 * empty. */
void config_load(struct config *config, const char *path, const char *home);

/* Adds the system's and the user's files. */
void config_load_global(struct config *config, const char *home);

/* After config_load(), an include's value is the absolute path. */
bool config_is_include(const struct config_entry *entry);

/* The last value of key, or NULL. */
const char *config_value(const struct config *config, const char *key);
bool config_is_on(const struct config *config, const char *key);
void config_free(struct config *config);

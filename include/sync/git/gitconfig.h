/* Loads and merges git's config files in process, so that git itself never reads one that a sandbox wrote. */
#pragma once

#include "config/formats/git_syntax.h"

/*
 * Makes the host's text with each key that ours changed from base. Returns false if the host changed one of those
 * keys in another way, or if a text cannot be parsed.
 */
bool gitconfig_merge(const struct buf *base, const struct buf *host, const struct buf *ours, struct buf *merged);

/* Adds the entries of a host's file, if it is readable, and of all its includes, even conditional ones. */
void gitconfig_load(struct gitconfig *config, const char *path, const char *home);

/* Adds the system's and the user's files. */
void gitconfig_load_global(struct gitconfig *config, const char *home);

/* After gitconfig_load(), an include's value is the absolute path. */
bool gitconfig_is_include(const struct gitconfig_entry *entry);

bool gitconfig_same_values(const struct gitconfig *a, const struct gitconfig *b, const char *key);

/* The last value of key, or NULL. */
const char *gitconfig_value(const struct gitconfig *config, const char *key);
bool gitconfig_is_on(const struct gitconfig *config, const char *key);

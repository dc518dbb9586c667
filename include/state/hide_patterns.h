/* The project's paths that --hide keeps out of a sandbox. */
#pragma once

#include "base/strv.h"

/* A git directory is hidden whole or not at all, so that a pattern such as "config" does not break it. */
bool hidden_covers(const struct strv *patterns, const char *path, bool is_dir);

/*
 * Adds the outermost hidden paths below dir, which is the project's directory at path. On failure, -1 with errno
 * set, the last one added is the directory that could not be searched.
 */
int hidden_find(const struct strv *patterns, int dir, const char *path, struct strv *found);

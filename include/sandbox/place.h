/*
 * Finds mount points in a root that is being built. It creates only in the sandbox's own tmpfs mounts, so never on
 * the host, and follows a link only there or in a read-only mount, so never one that a sandbox left.
 */
#pragma once

#include <sys/types.h>

#include "base/vec.h"

struct places {
	int root;
	VEC(dev_t) own;
};

/* Declares a tmpfs to be the sandbox's own. Like the rest, returns -1 with errno set on failure. */
int places_own(struct places *places, int tmpfs);
bool places_owns(const struct places *places, int fd);

/* An O_PATH descriptor for path. If it is missing and type is not 0, makes a directory or an empty file. */
int place_open(const struct places *places, const char *path, mode_t type);
void places_free(struct places *places);

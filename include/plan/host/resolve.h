/* Resolves host paths and remembers the symlinks on the way, which decide whether a path can be trusted. */
#pragma once

#include <sys/types.h>

#include "base/vec.h"

struct link {
	char *path;   /* its parent holds no links */
	char *target; /* as the link spells it */
};

struct resolved {
	char *real;
	mode_t type;
	VEC(struct link) links;
};

/* Takes an absolute path. Returns -1 with errno set; out needs freeing either way. */
int resolve(const char *path, struct resolved *out);
void resolved_free(struct resolved *resolved);

/* Whether an errno says that the caller finds nothing at a path, and not that the looking has failed. */
bool means_nothing_there(int code);

/* Resolves as much of an absolute path as exists and appends the rest. The caller frees the result. */
char *resolve_loosely(const char *path);

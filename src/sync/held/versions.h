/* Judges a change to a file of the held list by what the file holds before and after. Pure. */
#pragma once

#include <sys/stat.h>

#include "sync/held/list.h"

struct held_version {
	mode_t mode;     /* 0 if there is no file */
	struct buf text; /* needed only where held_versions_matter() */
	bool unreadable;
};

void held_version_free(struct held_version *version);

bool held_versions_matter(const struct held_row *row);

/* Why the change is held, for the caller to free; or NULL. */
char *held_versions_reason(const struct held_row *row, const struct held_version *old,
			   const struct held_version *new);

/* Whether it is bytecode as Python caches it by itself, and makes again from the source. */
bool held_version_is_cache(const char *path, const struct held_version *version);

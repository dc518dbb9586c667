/*
 * Lists the directories in which a .env file is looked for. Every start does that, so a sandbox of a large project
 * remembers the results, and a directory that has not changed then costs one stat.
 */
#pragma once

#include "base/strv.h"

struct listings {
	/* Borrowed. */
	int project;
	int sandbox;

	struct strv
		remembered; /* sorted; each is "INODE CTIME WITH_DIRS/", and "dNAME/" or "fNAME/" for each entry */
	struct strv current;
	size_t cost; /* of what had to be read, in entries */
};

void listings_open(struct listings *self, int project, int sandbox);

/*
 * Adds the .env files in the project's directory at path, and its .git, or with_dirs all of its directories.
 * Returns -1 with errno set if it could not read all of it.
 */
int listings_get(struct listings *self, const char *path, bool with_dirs, struct strv *dirs, struct strv *files);

/* Does so only if the next start gains by it. A failure costs only time. */
void listings_save(struct listings *self);
void listings_free(struct listings *self);

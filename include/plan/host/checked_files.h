/* Remembers which versions of the scripts among the tools hold no secret, since reading them all would slow each
 * start. */
#pragma once

#include "base/strv.h"
#include "plan/host/user.h"

struct checked_files {
	char *rule;        /* which version of this program judges; NULL until the first use */
	struct strv known; /* sorted */
	struct strv fresh;
};

/* Whether the real path is a small file with a private key or another secret written out in it. */
bool checked_files_holds_secret(struct checked_files *checked, const struct user *user, const char *path);

/* A failure only costs the next start its time. */
void checked_files_save(struct checked_files *checked, const struct user *user);
void checked_files_free(struct checked_files *checked);

/* The directories that a run in the mode write has had. What it planted there is still there for any later run. */
#pragma once

#include "base/strv.h"
#include "plan/host/user.h"

struct written {
	bool is_read;
	/* Pairs: a directory, and "" or an object directory that git borrowed from before the first such run. */
	struct strv entries;
};

/* Reads the record, unless that is done. */
int written_read(struct written *written, const struct user *user, struct error *err);

/* The recorded directory that is or holds the real path; or NULL. */
const char *written_root(const struct written *written, const char *path) __attribute__((nonnull));

/* Whether one of these recorded directories borrowed from the real path objects before a sandbox could say so. */
bool written_borrowed(const struct written *written, const struct strv *roots, const char *objects);

/* Before the run starts. Records those of dirs that are new, with the alternates that they have now. */
int written_add(const struct user *user, const struct strv *dirs, const struct strv *alternates, struct error *err);
void written_free(struct written *written);

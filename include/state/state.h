/* The state directory, and the small records kept at its top. */
#pragma once

#include <stdint.h>

#include "base/strv.h"
#include "plan/host/user.h"

#define DEFAULT_NAME "default"

struct state {
	const struct user *user;
	int dir;          /* -1 while it does not exist */
	const char *name; /* of the sandboxes that are looked up; borrowed */
};

#define STATE_INIT                              \
	{                                       \
		.dir = -1, .name = DEFAULT_NAME \
	}

/* With create, also makes the directory, the config and sandbox_profile where they are missing. */
int state_open(struct state *state, const struct user *user, bool create, struct error *err);
void state_free(struct state *state);

/* stem, and after it the name unless that is the default. The caller frees it. */
char *state_with_name(const struct state *state, const char *stem);

/* Lists of projects that later actions fall back on. They are conveniences, so a failure only forgets them. */
#define RECORD_LAST_RUN "last-run"
#define RECORD_LAST_REVIEW "last-review"
void state_write_projects(const struct state *state, const char *kind, const struct strv *projects);
void state_read_projects(const struct state *state, const char *kind, struct strv *projects);
/* Drops the list of the projects last reviewed if it has this one, whose changes are about to be others. */
void state_forget_review(const struct state *state, const char *project);
/* Drops the lists that hold this project alone. */
void state_drop_project(const struct state *state, const char *project);

/* The MD5, in hex, of the sorted paths, each followed by a newline. The caller frees it. */
char *state_hash(const char *const *paths);

/* What a run leaves free on the state's file system by default, of its size in bytes or in files. */
enum { RESERVE_BYTES = 1 << 30, RESERVE_FILES = 1 << 16, RESERVE_PERCENT = 5 };

static inline int64_t state_reserve_of(int64_t size, int64_t most)
{
	return size / 100 * RESERVE_PERCENT < most ? size / 100 * RESERVE_PERCENT : most;
}

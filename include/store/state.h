/* The state directory, and the small records kept at its top. */
#pragma once

#include "base/strv.h"
#include "host/user.h"

struct state {
	const struct user *user;
	int dir; /* -1 while it does not exist */
};

#define STATE_INIT        \
	{                 \
		.dir = -1 \
	}

/* With create, also makes the directory, the config and sandbox_profile where they are missing. */
int state_open(struct state *state, const struct user *user, bool create, struct error *err);
void state_free(struct state *state);

/* Lists of projects that later actions fall back on. They are conveniences, so a failure only forgets them. */
#define RECORD_LAST_RUN "last-run"
#define RECORD_LAST_REVIEW "last-review"
void state_remember(const struct state *state, const char *record, const struct strv *projects);
void state_recall(const struct state *state, const char *record, struct strv *projects);

/* The MD5, in hex, of the sorted paths, each followed by a newline. The caller frees it. */
char *state_hash(const char *const *paths);

/* Keeps each login in a sandbox in step with the host's: before a run, while it lasts and after it. */
#pragma once

#include "plan/host/facts.h"
#include "run/loop.h"

struct login {
	const struct host_state *state;
	const char *name;
	char *host_path; /* without links */
	char *label;
	char *old_path; /* where the host's file is kept when the sandbox changes it */
	char *written;  /* what this run last put on the host; or NULL */
	bool has_kept_old;
	bool has_announced;
	int host_dir;
	int store;
	int files;
};

struct logins {
	const struct facts *facts;
	VEC(struct login) all;
	int changes;          /* inotify; -1 until it is watched, or if it cannot be */
	int64_t due;          /* when to merge next; or 0 */
	struct strv warnings; /* lines for the user, which the caller shows */
};

#define LOGINS_INIT           \
	{                     \
		.changes = -1 \
	}

/* Once the state is prepared. Finishes what a killed run left undone, and gives the sandbox the host's logins. */
int logins_open(struct logins *logins, const struct facts *facts, const char *session, struct error *err);
void logins_register(struct logins *logins, struct loop *loop);

/* The loop does this on each change. Call it once more when nothing is running any longer. */
void logins_merge(struct logins *logins);
void logins_free(struct logins *logins);

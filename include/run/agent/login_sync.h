/* Keeps each login in a sandbox in step with the host's: before a run, while it lasts and after it. */
#pragma once

#include <poll.h>

#include "plan/host/facts.h"

struct login {
	const struct agent *agent;
	const char *name;
	char *host_path; /* without links */
	char *label;
	int host_dir;
	int store;
	int files;
};

struct logins {
	VEC(struct login) all;
	int changes;         /* inotify; -1 until it is watched, or if it cannot be */
	int64_t due;         /* when to merge next; or 0 */
	struct strv trouble; /* lines for the user, which the caller shows */
};

#define LOGINS_INIT           \
	{                     \
		.changes = -1 \
	}

/* Once the state is prepared. Finishes what a killed run left undone, and gives the sandbox the host's logins. */
int logins_open(struct logins *logins, const struct facts *facts, const char *session, struct error *err);

/* What to wait for, and what to do when it comes or due has passed. */
struct pollfd logins_watch(const struct logins *logins);
void logins_attend(struct logins *logins, struct pollfd watched);

/* With nothing running any more. */
void logins_finish(struct logins *logins);
void logins_free(struct logins *logins);

/* One served sandbox: its run, which is started again whenever it has ended, and the way into it. Thread-safe. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "serve/zygote.h"

struct served_sandbox {
	/* These do not change once it has been opened. */
	const struct zygote *nursery;
	struct order order;
	struct sandbox sandbox;
	struct strv variables;
	struct plan plan; /* the directory, the environment and the shell of its jobs */
	time_t created;

	/* The pool's lock guards these. */
	size_t users;
	int64_t due; /* when it expires, unless it is in use */
	bool is_listed;

	pthread_mutex_t lock; /* guards the rest */
	int claim;
	int tether;
	int spare; /* a guest with nothing running below it, or -1 */
	bool is_closed;
	bool was_restarted;
	atomic_uint era; /* counts the times that all its processes have ended */
	atomic_int supervisor;
	atomic_long killed; /* for want of memory, and reported */
};

struct served_sandbox *served_sandbox_new(const struct zygote *nursery, const struct order *order);

/* Finds the sandbox, and makes it if it is transient. */
int served_sandbox_locate(struct served_sandbox *lease, const struct state *state, const char *project,
			  struct error *err);

/* Returns a guest's socket, first starting the run if need be. */
int served_sandbox_enter(struct served_sandbox *lease, struct error *err);
/* Takes back such a socket, for the next job. */
void served_sandbox_leave(struct served_sandbox *lease, int guest);

/* Whether the run has had to be started again since this was last asked. */
bool served_sandbox_was_restarted(struct served_sandbox *lease);

/* Kills every process in it, for when a guest does not obey; unless those of that era are dead already. */
void served_sandbox_sweep(struct served_sandbox *lease, unsigned era);

/* Has a worker do other work on it, as zygote_order() does. */
int served_sandbox_order(const struct served_sandbox *lease, enum work work, int output, struct error *err);

/* Ends the run for good, and retires a transient sandbox. Returns 1 if pending changes stay on the host, else 0. */
int served_sandbox_close(struct served_sandbox *lease, bool discard, struct error *err);

/* Lets go of the run, and leaves the rest to the nursery. */
void served_sandbox_delete(struct served_sandbox *lease);

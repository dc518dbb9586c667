/* One served sandbox: its run, which is started again whenever it has ended, and connections to it. Thread-safe. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "serve/zygote.h"

struct served_sandbox {
	/* These do not change once it has been opened. */
	const struct zygote *zygote;
	struct worker_request request;
	struct sandbox sandbox;
	struct strv variables;
	struct plan plan; /* the directory, the environment and the shell of its jobs */
	time_t created;

	/* Under the pool's lock. */
	size_t users;
	int64_t due; /* when it expires, unless it is in use */
	bool is_listed;

	pthread_mutex_t lock; /* for the rest */
	int mark;             /* from served_mark_create(), or -1 */
	int worker;          /* the socket to the process that supervises the run, which ends when this is closed */
	int idle_connection; /* to an attach process with nothing running below it, or -1 */
	bool is_closed;
	atomic_bool was_restarted; /* and no client has been told yet */
	atomic_uint generation;    /* counts the times that all its processes have ended */
	atomic_int supervisor;
	atomic_long killed; /* for want of memory, and reported */
};

struct served_sandbox *served_sandbox_new(const struct zygote *zygote, const struct worker_request *request);

/* Finds the sandbox, and makes it if it is transient. */
int served_sandbox_locate(struct served_sandbox *self, const struct state *state, const char *project,
			  struct error *err);

/* Returns a connection to an attach process (run/attach.h), first starting the run if need be. */
int served_sandbox_attach(struct served_sandbox *self, struct error *err);
/* Takes back such a connection, for the next job. */
void served_sandbox_keep_connection(struct served_sandbox *self, int connection);

/* For when an attach process does not obey: kills every process, unless that generation is dead already. */
void served_sandbox_kill_all(struct served_sandbox *self, unsigned generation);

/* Has a worker do other work on it, as zygote_start_worker() does. */
int served_sandbox_start_worker(const struct served_sandbox *self, enum work work, int output, struct error *err);

/* Ends the run for good, and retires a transient sandbox. Returns 1 if pending changes stay on the host, else 0. */
int served_sandbox_close(struct served_sandbox *self, bool discard, struct error *err);

/* Ends the run without waiting, and leaves the clearing up to the zygote. */
void served_sandbox_delete(struct served_sandbox *self);

/*
 * An action needs a process to itself, with one thread. The zygote is forked before the server has threads, a port
 * or a client, and forks a worker for each request. When the server is gone, however that came about, it waits for
 * the runs to end and clears up after them.
 */
#pragma once

#include "cmd/actions.h"

enum work {
	WORK_RUN, /* answers READY, and lasts until the server shuts its end */
	WORK_PATCH,
	WORK_CHANGES,
	WORK_RETIRE,
	WORK_DISCARD,
};

/* What a client may choose for its sandbox, within the server's own policy. A limit of 0 is none. */
struct served_settings {
	enum mode mode;
	bool network;
	int64_t timeout; /* milliseconds, as is the next */
	int64_t expiry;
	int64_t memory;
	int64_t cpus;
	int64_t pids;
};

struct worker_request {
	enum work work;
	char name[SANDBOX_NAME_LIMIT + 1];
	bool is_transient;
	bool has_cgroups; /* the site has every controller that the settings need */
	struct served_settings settings;
};

struct zygote {
	pid_t pid;
	int socket;
};

/* project is the real path, or NULL. cgroups is the directory in which runs make theirs, or -1. */
int zygote_start(struct zygote *zygote, const struct context *context, const char *project, int cgroups,
		 struct error *err);

/* Returns a socket, on which the worker ends with EXITED or FAILED. output is its standard output, or -1. */
int zygote_start_worker(const struct zygote *zygote, const struct worker_request *request, int output,
			struct error *err);

/* Returns once all is cleared up. */
void zygote_free(struct zygote *zygote);

/* A sidecar's sandbox and the processes in it, as its helper holds them. */
#pragma once

#include "run/agent/sidecar_log.h"
#include "sandbox/instance.h"

/* For a process to end by itself. */
enum { GRACE_MILLISECONDS = 1000 };

struct server_process {
	uint32_t job;
	int client;       /* its stdin and stdout; -1 if it has none, or once that is gone */
	int64_t kill_due; /* 0 until we ask it to end, after which its status says nothing */
};

struct server {
	const struct sidecar *sidecar;
	const struct plan *plan;
	struct instance instance;
	int supervisor;
	struct sidecar_log log;

	VEC(struct server_process) processes;
	struct messages missed;
	uint32_t jobs;
	int status; /* of the process that ended last */
};

/* Starts the command, with a socket for its stdin and stdout, or with -1. */
int server_start(struct server *server, int client, struct error *err);

enum wait_result { WAIT_TIMEOUT, WAIT_READABLE, WAIT_EXIT, WAIT_RUN_ENDED };

/* Waits for the next, and meanwhile ends each process whose client is gone. fd may be -1, and the deadline 0. */
int server_wait(struct server *server, int fd, int64_t deadline, struct error *err);
void server_signal_all(struct server *server, int signal);
void server_kill_lingering(struct server *server);

/* Fills err with what went wrong and the end of the log. Returns -1. */
PRINTF_LIKE(3, 4) int fail_with_log(struct server *server, struct error *err, const char *format, ...);

/* Ends the sandbox. */
void server_free(struct server *server);

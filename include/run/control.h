/*
 * The protocol of a run's control socket (state/control_socket.h). A client sends one REQUEST, and the supervisor
 * answers with one REPLY, or refuses with FAILED and a text. Only the run's user may ask, and only from outside any
 * sandbox. The supervisor never waits for a client.
 */
#pragma once

#include "base/strv.h"
#include "run/loop.h"
#include "sandbox/message.h"

/* Raise it when a request or its reply changes. A new request needs no new version. */
enum { CONTROL_VERSION = 1 };

/* New ones go last. The table in run/supervisor.c has a handler for each. */
enum request_type {
	REQUEST_ATTACH,   /* see run/attach.h */
	REQUEST_ABORT,    /* the reply means that the run has begun to end */
	REQUEST_KILL_ALL, /* of a served run; a job that is attached after the reply is spared */
	REQUEST_MOUNTS,   /* see run/mounts.h */
	REQUEST_REVIEW,   /* the reply means that the records are ready for a checkpoint */
	REQUEST_GRANT,    /* with the words of config/live_grants.h; the reply means that they hold */
	REQUEST_REVOKE,   /* the same */
	REQUEST_TYPES,
};

/* In a client: sends a request over a new connection, and waits for the reply. */
int control_request(int connection, enum request_type type, struct envelope *reply, struct error *err);

/* The same for a request that has words; NULL is none. */
int control_request_with(int connection, enum request_type type, const struct strv *words, struct envelope *reply,
			 struct error *err);

/* A list travels as a file in memory, with a NUL after each string. Each returns -1 with errno set. */
int control_list_file(const struct strv *list);
int control_read_list(int file, struct strv *list);

struct request_handler {
	/* Calls control_reply(), or fails, in which case the client gets the error. client is borrowed. */
	int (*call)(void *data, int client, struct error *err);
	bool works_suspended; /* it changes nothing in the supervisor's memory, so a fork may call it */
};

int control_reply(int client, const int *fds, size_t count);

/* The supervisor's end. */
struct control {
	/* Borrowed. */
	const struct request_handler *handlers; /* one for each type */
	void *data;                             /* for them */
	int listener;                           /* or -1 */
	const int *init;                        /* the socket to init, to which handlers may send a message each */

	struct strv words; /* of the request whose handler is being called */

	VEC(int) kept; /* the other descriptors that a handler needs while the run is suspended */
	VEC(struct control_client *) clients; /* whose requests have yet to come */
	int64_t paused_until;                 /* no client is accepted before; or 0 */
	bool is_suspended;
};

void control_register(struct control *control, struct loop *loop);

/*
 * Call it before the supervisor stops itself, as for Ctrl-Z. Forks a process that answers meanwhile, so that the
 * user can enter a suspended run. Returns its pid, for process_end(); or -1, and then clients wait.
 */
pid_t control_fork_while_suspended(const struct control *control);
void control_free(struct control *control);

/*
 * The protocol between the supervisor and init, over one SOCK_SEQPACKET pair. Once a job has started, what init
 * sends is as untrusted as the job.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/sys/fd.h"
#include "base/vec.h"

enum message_type {
	/* To init. */
	MESSAGE_OPEN_TERMINAL, /* answered by TERMINAL */
	MESSAGE_SPAWN,         /* value: argc; fds: the strings, stdout, stderr and perhaps stdin */
	MESSAGE_SIGNAL,        /* value: the signal */
	MESSAGE_RESUME,
	MESSAGE_KILL_ALL, /* all its descendants; an attach process then sends the job's EXITED, if that is due */
	MESSAGE_ATTACH,   /* fds: a client's connection, for a new attach process */

	/* From init. */
	MESSAGE_OVERLAY,  /* one for each, in order; value: how many fds: root, context, perhaps /dev/fuse */
	MESSAGE_LISTENER, /* one for each that a helper takes, and passed on to it; fds: it, unless it is absent */
	MESSAGE_READY,
	MESSAGE_TERMINAL, /* fds: master and slave */
	MESSAGE_STARTED,
	MESSAGE_NOT_STARTED, /* value: the errno of exec */
	MESSAGE_STOPPED,     /* value: the signal */
	MESSAGE_EXITED,      /* value: the exit code */
	MESSAGE_FAILED,      /* value: an errno that wants the usual advice, or 0; text: the error */

	/* From a helper, like READY and FAILED. */
	MESSAGE_NOTICE, /* value: an enum notice; text: a line for the user, or a host */

	/* To an attach process, which also takes those to init. */
	MESSAGE_DEADLINE, /* value: seconds, after which it acts as for KILL_ALL if its job still runs */
	MESSAGE_DRAIN,    /* fds: two pipes, whose contents it is to throw away from now on */

	/* To init, before all else. fds: its packed config and perhaps its socket for renames; then each of its
	   trees */
	MESSAGE_CONFIG,

	/* On the control socket: see run/control.h. */
	MESSAGE_REQUEST = 19, /* job: the protocol's version; value: the request's type */
	MESSAGE_REPLY,
	MESSAGE_TYPES,
};

enum notice { NOTICE_WARNING, NOTICE_HOST_REACHED, NOTICE_HOST_REFUSED };

enum message_flag {
	FLAG_FOREGROUND = 1,   /* SPAWN, RESUME: the job gets the terminal */
	FLAG_GROUP = 2,        /* SIGNAL: to the job's whole process group */
	FLAG_PLAIN_RENAME = 4, /* STARTED: renames of the project's directories will fail with EXDEV */
	FLAG_KILLED = 8,       /* EXITED: by a signal */
	FLAG_LAST = 16,        /* EXITED: no descendant is left */
	FLAG_FILE_RPC = 32,    /* SPAWN: argv is for run/init/file_rpc.h, and nothing is executed */
	FLAG_REPAIR_CWD = 64,  /* SPAWN: makes the working directory searchable again after a chmod */
	FLAG_KILLED_ALL = 128, /* EXITED: by KILL_ALL or DEADLINE */
};

enum { MESSAGE_TEXT_LIMIT = 8192 };

struct message {
	uint32_t type;
	uint32_t job; /* the supervisor's number for what it spawned */
	int32_t value;
	uint32_t flags;
};

NAMED_VEC(messages, struct message);

/* A received message. It owns the descriptors that are not taken out of it. */
struct envelope {
	struct message message;
	char text[MESSAGE_TEXT_LIMIT];
	int fds[PACKET_MAX_FDS];
};

#define ENVELOPE_INIT                     \
	{                                 \
		.fds = { -1, -1, -1, -1 } \
	}

int message_send(int socket, struct message message, const int *fds, size_t count);
void message_send_text(int socket, struct message message, const char *text);
void message_send_error(int socket, const struct error *err);

/* Returns 1, or 0 once the peer is gone. A FAILED message becomes the error that it carries. */
int message_receive(int socket, struct envelope *envelope, struct error *err);

/* Like message_receive(), but anything other than a message of this type is an error. Returns 0. */
int message_expect(int socket, enum message_type type, struct envelope *envelope, struct error *err);
int fail_out_of_turn(int received, struct error *err);
void envelope_free(struct envelope *envelope);

/* A running sandbox, as the supervisor holds it. */
#pragma once

#include "sandbox/message.h"
#include "sandbox/overlay/fuse_daemon.h"
#include "sandbox/rootfs.h"

struct instance {
	pid_t init;
	int socket;
	int renames; /* on which init asks for help with the rename of a directory; or -1 */
	bool ready;
	ino_t started_from; /* the user namespace, if init was started early */
	VEC(struct live_overlay) overlays;
	VEC(struct daemon) daemons;
};

#define INSTANCE_INIT                       \
	{                                   \
		.socket = -1, .renames = -1 \
	}

/*
 * Optional: executes init now, so that it is loaded by the time that the plan is made. It is then a child, which
 * would keep this process from making a cgroup. A failure is left for instance_start() to meet again.
 */
void instance_start_early(struct instance *instance);

/*
 * Returns while init still builds the sandbox. The next call waits until it is complete and confined, and fails if
 * that has. The process must have one thread.
 */
int instance_start(struct instance *instance, const struct plan *plan, struct overlays *overlays,
		   struct error *err);

/*
 * The same beside another sandbox, whose user namespace the caller enters for good, and its network unless that is
 * -1. trees holds the mounts that the two share.
 */
int instance_start_beside(struct instance *instance, const struct plan *plan, struct trees *trees,
			  struct overlays *overlays, int owner, int network, struct error *err);

/* Waits until the sandbox is complete and confined. */
int instance_await_ready(struct instance *instance, struct error *err);

/* Gives the sandbox a controlling terminal; ends gets the master and the slave. */
int instance_open_terminal(struct instance *instance, int ends[2], struct error *err);

struct launch {
	const struct strv *argv;
	uint32_t job;   /* 0 is the command */
	int streams[3]; /* a stdin of -1 is /dev/null */
	bool foreground;
	struct messages *missed; /* optional: takes the messages about other jobs that come before the answer */
	uint32_t flags;          /* further ones, for SPAWN */
};

/* Starts a job in the plan's directory and environment. answer gets STARTED or NOT_STARTED. */
int instance_spawn(struct instance *instance, const struct plan *plan, const struct launch *launch,
		   struct message *answer, struct error *err);

/* Fails if an overlay has lost its daemon. */
int instance_check(struct instance *instance, struct error *err);

/* How long a daemon may keep the end of a run waiting. */
enum { DAEMON_GRACE_MILLISECONDS = 3000 };

/* Makes whatever waits for an overlay on FUSE fail. */
void instance_kill_daemons(const struct instance *instance);

/* Ends every process, which takes every mount with it. May be called twice. */
void instance_free(struct instance *instance);

/*
 * Runs fuse-overlayfs for one overlay. It answers requests from the sandbox, so it is confined too: out of the
 * command's reach, with no sockets, in a root that holds only the system's programs, the project read-only and its
 * layer.
 */
#pragma once

#include "sandbox/overlay/overlay.h"
#include "sandbox/seccomp.h"

struct daemon {
	pid_t pid;
	int errors; /* a file that takes its stderr */
	int report; /* from the adapter, until daemon_await() */
	const struct overlay *overlay;
	const char *program;
};

int daemon_start(struct daemon *daemon, const struct plan *plan, const char *program, int device,
		 struct error *err);

/* Returns what the adapter says that it has hooked, for the caller to free. Without that, the daemon is ended. */
char *daemon_await(struct daemon *daemon, struct error *err);

/* If the daemon has died, fills err with its last words and returns -1. */
int daemon_check(struct daemon *daemon, struct error *err);
void daemon_free(struct daemon *daemon);

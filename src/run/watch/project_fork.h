/* A fork of the supervisor that works on each running sandbox in turn, under the lock for actions during a run. */
#pragma once

#include "sandbox/instance.h"
#include "sync/project.h"

struct project_fork {
	/* Borrowed. */
	const struct state *state;
	struct projects *projects;
	struct owner *owner;
	const struct instance *instance;

	pid_t pid;
	int fd; /* readable once it has ended; -1 if there is none */
};

/*
 * work gets the project open and with its mounts, and returns an enum repeat (sync/live/live.h), or -1. The fork
 * keeps the descriptor also, unless that is -1.
 */
void project_fork_start(struct project_fork *self, int (*work)(struct project *, void *data), void *data, int also);

/* Returns the highest of those, and not 0 after a failure. cost gets the milliseconds of processor time that it
 * took. */
int project_fork_reap(struct project_fork *self, int64_t *cost);

void project_fork_stop(struct project_fork *self);

/* In init: starts one job from a SPAWN message. */
#pragma once

#include "sandbox/message.h"

struct job {
	uint32_t number;
	pid_t pid;    /* also its process group; 0 once it is reaped */
	int listener; /* for its renames and large allocations, or -1 */
};

/* terminal is init's own or -1. Fills in answer, which is STARTED or NOT_STARTED. */
int job_spawn(struct job *job, const struct envelope *request, int terminal, bool helps_renames,
	      struct message *answer, struct error *err);

/*
 * Process 1 of a sandbox. It builds the sandbox around itself, gives up every privilege, and only then
 * runs jobs.
 */
#pragma once

#include "sandbox/overlay/overlay.h"
#include "sandbox/rootfs.h"

struct init {
	const struct plan *plan;
	const struct overlays *overlays;
	struct trees *trees;
	uid_t uid; /* on the host */
	gid_t gid;
	int socket;
	int moves;        /* for sandbox/overlay/rename_dir.h */
	bool has_network; /* another sandbox's */
};

/* Starts as root of fresh namespaces. When it exits, the kernel ends all that is left in them. */
_Noreturn void init_main(const struct init *init);

/*
 * A network namespace with only a loopback. It takes as long to make as all of a sandbox's mounts, so a child of
 * init makes it meanwhile.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* The child shares this memory, and init's descriptors. */
struct netns {
	pid_t maker;
	void *stack;
	int namespace;
	int failure;
};

int netns_begin(struct netns *network, struct error *err);

/* Waits for the child to be gone, and moves the caller into the namespace. */
int netns_enter(struct netns *network, struct error *err);
void netns_free(struct netns *network);

/*
 * A network namespace with only a loopback. It takes as long to make as all of a sandbox's mounts, so a child of
 * init makes it meanwhile.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* The child shares this memory, and init's descriptors. */
struct own_network {
	pid_t maker;
	void *stack;
	int namespace;
	int failure;
};

int own_network_begin(struct own_network *network, struct error *err);

/* Waits for the child to be gone, and moves the caller into the namespace. */
int own_network_enter(struct own_network *network, struct error *err);
void own_network_free(struct own_network *network);

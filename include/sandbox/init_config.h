/*
 * All that init is told. It is a program of its own, so it has nothing else of the supervisor's: no environment, no
 * login, and of the plan only the parts that init_config.c lists.
 */
#pragma once

#include "base/serialize.h"
#include "sandbox/overlay/overlay.h"
#include "sandbox/rootfs.h"

#define INIT_PROGRAM "agentwrap-init"

/* In place of the socket for renames: none needs help; or no help is to be had, so init does all by itself. */
enum { RENAMES_NONE = -1, RENAMES_UNAIDED = -2 };

/* Where the entries gather when init rebuilds a directory: in the directory itself, and for a moment beside it. */
#define COPY_UP_SCRATCH ".agentwrap-moving"

struct init_config {
	const struct plan *plan;
	const struct overlays *overlays;
	struct trees *trees;
	uid_t uid; /* on the host */
	gid_t gid;
	int socket;       /* to the supervisor */
	int renames;      /* a second one, on which init asks for a directory to be copied up before a rename */
	bool has_network; /* another sandbox's */
};

/* Packs or unpacks. To unpack, the three pointers must lead to zeroed structures, which are filled in. */
void init_config_serialize(struct serializer *serializer, void *init_config);

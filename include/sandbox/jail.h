/*
 * A sandbox for one of the host's programs that works on hostile data: the system's directories, an empty home, and
 * whatever the caller adds to the plan. What comes out is as untrusted as what went in.
 */
#pragma once

#include "sandbox/instance.h"

struct jail {
	struct plan plan;
	struct instance instance;
	char *program;
};

#define JAIL_INIT                         \
	{                                 \
		.instance = INSTANCE_INIT \
	}

/* The program is found on PATH, and its package has the same name. */
int jail_plan(struct jail *jail, const struct user *user, const char *name, enum network network,
	      struct error *err);
int jail_start(struct jail *jail, struct error *err);
/* Starts the program with these words after its name. */
int jail_spawn(struct jail *jail, const char *const *args, const int streams[3], struct error *err);
/* Returns its exit code. Once instance.socket is readable, this does not wait. */
int jail_wait(struct jail *jail, struct error *err);
void jail_free(struct jail *jail);

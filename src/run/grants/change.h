/* The supervisor's side of --grant and --revoke. */
#pragma once

#include "run/supervisor.h"
#include "sandbox/instance.h"

struct run_grants {
	/* Borrowed. */
	const struct supervision *run;
	const struct instance *instance;
	struct loop *loop;

	bool has_changed;
	struct strv words; /* from the first change on: all hosts and ports in effect, and the later mounts */
	VEC(struct grant_change *) changes; /* whose helpers may still be running */
};

/* words are those of config/live_grants.h. Either all take effect, and --resume knows of them, or none does. */
int run_grants_change(struct run_grants *grants, bool is_grant, const struct strv *words, struct error *err);

/* Call it once the helpers have ended. */
void run_grants_free(struct run_grants *grants);

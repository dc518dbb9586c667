/* What --resume needs of a sandbox's latest run. It grants things, so it lies where state/reviews.h keeps records.
 */
#pragma once

#include "state/sandbox.h"

struct latest_run {
	struct strv cwd; /* one */
	struct strv projects;
	struct strv options;
	struct strv command;
	struct strv later_grants; /* see config/live_grants.h */
};

/* Each returns -1 with errno set. */
int latest_run_write(const struct sandbox *sandbox, const struct latest_run *run);
int latest_run_read(const struct sandbox *sandbox, struct latest_run *run);
void latest_run_forget(const struct sandbox *sandbox);
void latest_run_free(struct latest_run *run);

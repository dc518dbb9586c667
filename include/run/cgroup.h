/* Holds a run to --memory, --cpus and --pids. */
#pragma once

#include "base/sys/report.h"
#include "plan/host/cgroup.h"
#include "plan/plan.h"

struct run_cgroup {
	struct cgroup_site site;
	char *name; /* of the cgroup with the limits; NULL if there is none */
	int dir;
	int members; /* cgroup.procs of its one child */
};

#define RUN_CGROUP_INIT                                            \
	{                                                          \
		.site = CGROUP_SITE_INIT, .dir = -1, .members = -1 \
	}

/*
 * Tells the plan how init is to come under them, in the site unless that is yet to be found. Fails if one cannot be
 * enforced. Must come before the helpers.
 */
int run_cgroup_set(struct run_cgroup *cgroup, const struct limits *limits, struct plan *plan, struct error *err);
/* After the run: says which limits it met, and returns whether that of memory killed anything. */
bool run_cgroup_report(const struct run_cgroup *cgroup, const struct limits *limits, struct report *report);
/* How many processes that limit has killed so far, in another process's run. */
long run_cgroup_count_killed(const struct cgroup_site *site, pid_t supervisor);
void run_cgroup_free(struct run_cgroup *cgroup);

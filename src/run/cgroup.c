#include "run/cgroup.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/sys/fd.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"

/* The kernel's default period for cpu.max is 100 ms. */
enum { MICROSECONDS_PER_THOUSANDTH = 100 };

static int set(const struct run_cgroup *cgroup, const char *name, int64_t value)
{
	AUTO_FREE char *text = xasprintf("%lld", (long long)value);
	return file_poke(cgroup->dir, name, text);
}

static int write_limits(const struct run_cgroup *cgroup, const struct limits *limits)
{
	if (limits->memory.value && (set(cgroup, "memory.max", limits->memory.value) < 0 ||
				     (set(cgroup, "memory.swap.max", 0) < 0 && errno != ENOENT)))
		return -1;
	if (limits->cpus.value && set(cgroup, "cpu.max", limits->cpus.value * MICROSECONDS_PER_THOUSANDTH) < 0)
		return -1;
	return limits->pids.value ? set(cgroup, "pids.max", limits->pids.value + 1 /* init */) : 0;
}

/*
 * Init goes one level down, so that the limits lie above the root of its cgroup namespace, out of any mount's
 * reach.
 */
static int make_cgroup(struct run_cgroup *cgroup, const struct limits *limits, struct error *err)
{
	cgroup->name = xasprintf(CGROUP_PREFIX "%d", getpid());
	cgroup_remove(cgroup->site.dir, cgroup->name);
	if (mkdirat(cgroup->site.dir, cgroup->name, 0755) < 0 ||
	    (cgroup->dir = dir_open(cgroup->site.dir, cgroup->name)) < 0 || write_limits(cgroup, limits) < 0 ||
	    mkdirat(cgroup->dir, "sandbox", 0755) < 0 ||
	    (cgroup->members = openat(cgroup->dir, "sandbox/cgroup.procs", O_WRONLY | O_CLOEXEC)) < 0)
		return fail_errno(err, "cannot set up a cgroup");
	return 0;
}

int run_cgroup_set(struct run_cgroup *cgroup, const struct limits *limits, struct plan *plan, struct error *err)
{
	const struct limit *each[] = { &limits->memory, &limits->cpus, &limits->pids };
	static const char *const names[] = { "memory", "cpu", "pids" };
	const struct limit *first = NULL;
	AUTO(strv) controllers = { 0 };
	for (size_t i = 0; i < ARRAY_LEN(each); i++) {
		if (!each[i]->value)
			continue;
		first = first ? first : each[i];
		strv_add(&controllers, names[i]);
	}
	if (!first)
		return 0;

	if ((cgroup->site.dir >= 0 || cgroup_site_find(&cgroup->site, &controllers, err) == 0) &&
	    make_cgroup(cgroup, limits, err) == 0) {
		plan->cgroup = &cgroup->members;
		return 0;
	}
	if (first != &limits->pids || geteuid() == 0)
		return fail_context(err, "%s cannot be enforced", first->origin.label);
	error_free(err);
	plan->process_limit = limits->pids.value;
	return 0;
}

static long count_events(int dir, const char *name, const char *key)
{
	AUTO_FREE char *events = dir < 0 ? NULL : file_read_text(dir, name);
	const char *line = events ? strstr(events, key) : NULL;
	return line ? strtol(line + strlen(key), NULL, 10) : 0;
}

long run_cgroup_count_killed(const struct cgroup_site *site, pid_t supervisor)
{
	AUTO_FREE char *name = xasprintf(CGROUP_PREFIX "%d/memory.events", supervisor);
	return count_events(site->dir, name, "oom_kill ");
}

bool run_cgroup_report(const struct run_cgroup *cgroup, const struct limits *limits, struct report *report)
{
	long killed = count_events(cgroup->dir, "memory.events", "oom_kill ");
	if (killed)
		report_warning(report,
			       "out of memory: the kernel killed %ld process%s at the limit of %lld MiB (%s)",
			       killed, killed == 1 ? "" : "es", (long long)(limits->memory.value >> 20),
			       limits->memory.origin.label);
	if (count_events(cgroup->dir, "pids.events", "max "))
		report_warning(report, "a process or thread could not start, at the limit of %lld (%s)",
			       (long long)limits->pids.value, limits->pids.origin.label);
	return killed;
}

void run_cgroup_free(struct run_cgroup *cgroup)
{
	close_fd(&cgroup->members);
	close_fd(&cgroup->dir);
	if (cgroup->name)
		cgroup_remove(cgroup->site.dir, cgroup->name);
	replace_text(&cgroup->name, NULL);
	cgroup_site_free(&cgroup->site);
}

#include "sandbox/limits.h"

#include <sched.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "base/sys/fd.h"
#include "base/sys/process.h"

/* Prevents a command from exceeding --memory, --cpus and --pids, or from seeing the cgroups above its own. */
int limits_join_cgroup(int members, struct error *err)
{
	if (write_all(members, "0", 1) < 0 || unshare(CLONE_NEWCGROUP) < 0)
		return fail_errno(err, "cannot move the sandbox into its cgroup");
	return 0;
}

static bool can_fork_under(rlim_t count, rlim_t ceiling)
{
	pid_t pid = setrlimit(RLIMIT_NPROC, &(struct rlimit){ count, ceiling }) < 0 ? -1 : fork();
	if (pid == 0)
		_exit(0);
	return pid > 0 && process_wait(pid) == 0;
}

/*
 * Prevents a fork bomb where there is no cgroup. The limit is tried first, since the machine's root is exempt, and
 * before Linux 5.14 the count was that of all the user's processes.
 */
int limits_cap_processes(const struct plan *plan, struct error *err)
{
	struct rlimit inherited;
	if (!plan->process_limit)
		return 0;
	if (getrlimit(RLIMIT_NPROC, &inherited) < 0)
		return fail_errno(err, "cannot limit the number of processes");
	rlim_t count = MIN((rlim_t)plan->process_limit + 1 /* init */, inherited.rlim_max);
	if (can_fork_under(1, count) || !can_fork_under(2, count) ||
	    setrlimit(RLIMIT_NPROC, &(struct rlimit){ count, count }) < 0)
		return fail(
			err,
			"--pids cannot be enforced: there is no cgroup to use, and this kernel does not count the "
			"sandbox's processes apart; run it in a login session of systemd's, or do without");
	return 0;
}

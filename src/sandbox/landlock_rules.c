#include "sandbox/landlock_rules.h"

#include <sys/stat.h>

#include "base/sys/fd.h"
#include "base/sys/landlock.h"

static int allow(int ruleset, const struct mount_table *mounts, const char *path, uint64_t access)
{
	AUTO_FD int fd = mountpoint_open(mounts, path, 0);
	return fd < 0 ? -1 : landlock_allow(ruleset, fd, access);
}

/* Prevents a command from connecting to a socket that a read-only mount or a project merely happens to show. */
static int allow_granted(int ruleset, const struct plan *plan, const struct mount_table *mounts)
{
	/* Handling any file access forbids renames between directories, unless they are allowed again. */
	if (allow(ruleset, mounts, "/", ACCESS_REFER) < 0)
		return -1;
	vec_each(step, &plan->steps) {
		bool granted = step->mode == S_IFSOCK ||
			       (step->kind == STEP_RW && step->mode == S_IFDIR && !step->is_image);
		if (granted && allow(ruleset, mounts, step->dest, ACCESS_RESOLVE_UNIX) < 0)
			return -1;
	}
	vec_each(helper, &plan->helpers)
		vec_each(listener, &helper->listeners)
			if (listener->path && allow(ruleset, mounts, listener->path, ACCESS_RESOLVE_UNIX) < 0)
				return -1;
	return 0;
}

int landlock_rules_make(const struct plan *plan, const struct mount_table *mounts, int *ruleset, struct error *err)
{
	int abi = landlock_abi();
	if (abi < 0)
		return fail_errno(err, "cannot ask the kernel about Landlock");
	if (abi < LANDLOCK_ABI_SCOPES)
		return 0;

	/* Any rule about files forbids mounting. */
	bool path_sockets = abi >= LANDLOCK_ABI_PATH_SOCKETS && !plan->nested;
	*ruleset = landlock_ruleset(path_sockets ? ACCESS_REFER | ACCESS_RESOLVE_UNIX : 0,
				    SCOPE_ABSTRACT_UNIX_SOCKET | SCOPE_SIGNAL);
	if (*ruleset < 0 || (path_sockets && allow_granted(*ruleset, plan, mounts) < 0))
		return fail_errno(err, "cannot apply Landlock");
	return 0;
}

int landlock_rules_enforce(int ruleset, struct error *err)
{
	return ruleset >= 0 && landlock_enforce(ruleset) < 0 ? fail_errno(err, "cannot apply Landlock") : 0;
}

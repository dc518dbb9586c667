#include "sandbox/landlock.h"

#include <linux/landlock.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/sys/fd.h"
#include "plan/host/kernel.h"

/* Newer than the headers of most distributions. */
enum {
	ACCESS_REFER = 1 << 13,
	ACCESS_RESOLVE_UNIX = 1 << 16,
	SCOPE_ABSTRACT_UNIX_SOCKET = 1 << 0,
	SCOPE_SIGNAL = 1 << 1,
};

struct ruleset {
	uint64_t handled_access_fs;
	uint64_t handled_access_net;
	uint64_t scoped;
};

static int allow(int ruleset, const struct places *places, const char *path, uint64_t access)
{
	AUTO_FD int fd = place_open(places, path, 0);
	struct landlock_path_beneath_attr rule = { .allowed_access = access, .parent_fd = fd };
	return fd < 0 ? -1 : (int)syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
}

static int allow_granted(int ruleset, const struct plan *plan, const struct places *places)
{
	/* Handling any file access forbids renames between directories, unless they are allowed again. */
	if (allow(ruleset, places, "/", ACCESS_REFER) < 0)
		return -1;
	vec_each(step, &plan->steps) {
		bool granted =
			step->mode == S_IFSOCK || (step->kind == STEP_RW && step->mode == S_IFDIR && !step->roomy);
		if (granted && allow(ruleset, places, step->dest, ACCESS_RESOLVE_UNIX) < 0)
			return -1;
	}
	vec_each(helper, &plan->helpers)
		vec_each(door, &helper->listeners)
			if (door->path && allow(ruleset, places, door->path, ACCESS_RESOLVE_UNIX) < 0)
				return -1;
	return 0;
}

int landlock_prepare(const struct plan *plan, const struct places *places, int *ruleset, struct error *err)
{
	int abi = kernel_landlock_abi();
	if (abi < 0)
		return fail_errno(err, "cannot ask the kernel about Landlock");
	if (abi < LANDLOCK_ABI_SCOPES)
		return 0;

	/* Any rule about files forbids mounting. */
	bool path_sockets = abi >= LANDLOCK_ABI_PATH_SOCKETS && !plan->nested;
	struct ruleset handled = { .handled_access_fs = path_sockets ? ACCESS_REFER | ACCESS_RESOLVE_UNIX : 0,
				   .scoped = SCOPE_ABSTRACT_UNIX_SOCKET | SCOPE_SIGNAL };
	*ruleset = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0);
	if (*ruleset < 0 || (path_sockets && allow_granted(*ruleset, plan, places) < 0))
		return fail_errno(err, "cannot apply Landlock");
	return 0;
}

int landlock_confine(int ruleset, struct error *err)
{
	return ruleset >= 0 && syscall(SYS_landlock_restrict_self, ruleset, 0) < 0
		       ? fail_errno(err, "cannot apply Landlock")
		       : 0;
}

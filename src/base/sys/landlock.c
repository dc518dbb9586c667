#include "base/sys/landlock.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/sys/fd.h"

int landlock_abi(void)
{
	int abi = (int)syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
	/* The last two are an outer filter's answers. */
	bool is_absent = abi < 0 && (errno == ENOSYS || errno == EOPNOTSUPP || errno == EPERM || errno == EACCES);
	return is_absent ? 0 : abi;
}

int landlock_ruleset(uint64_t access, uint64_t scopes)
{
	/* An older kernel accepts the fields that it does not know as long as they are zero. */
	struct {
		uint64_t handled_access_fs;
		uint64_t handled_access_net;
		uint64_t scoped;
	} handled = { .handled_access_fs = access, .scoped = scopes };
	return (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0);
}

int landlock_allow(int ruleset, int fd, uint64_t access)
{
	struct landlock_path_beneath_attr rule = { .allowed_access = access, .parent_fd = fd };
	return (int)syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
}

int landlock_allow_path(int ruleset, const char *path, uint64_t access)
{
	AUTO_FD int fd = open(path, O_PATH | O_CLOEXEC);
	return fd < 0 ? -1 : landlock_allow(ruleset, fd, access);
}

int landlock_enforce(int ruleset)
{
	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ? -1
							  : (int)syscall(SYS_landlock_restrict_self, ruleset, 0);
}

#include "grants/helper/confine.h"

#include <sys/prctl.h>

#include "base/strv.h"
#include "base/sys/capabilities.h"
#include "base/sys/fd.h"
#include "base/sys/landlock.h"
#include "plan/host/mounts.h"
#include "sandbox/seccomp.h"

rlim_t helper_raise_fd_limit(void)
{
	struct rlimit files = { 0 };
	getrlimit(RLIMIT_NOFILE, &files);
	bool raised = setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max }) == 0;
	return raised ? files.rlim_max : files.rlim_cur;
}

static int allow_reading(int ruleset, const char *const *paths)
{
	for (; *paths; paths++) {
		AUTO_FD int fd = open(*paths, O_PATH | O_CLOEXEC);
		if (fd >= 0 && landlock_allow(ruleset, fd, LANDLOCK_ACCESS_FS_READ_FILE) < 0)
			return -1;
	}
	return 0;
}

/* A rule names an inode, and resolv.conf is replaced when the network changes: hence its usual directories. */
static int hide_files(void)
{
	int abi = landlock_abi();
	if (abi <= 0)
		return abi;
	const char *const *resolver =
		ARGV("/etc/hosts", "/etc/resolv.conf", "/etc/nsswitch.conf", "/run/systemd/resolve",
		     "/run/NetworkManager", "/run/resolvconf", "/run/netconfig", "/run/connman", "/nix/store");
	AUTO_FD int ruleset = landlock_ruleset(LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR, 0);
	if (ruleset < 0 || allow_reading(ruleset, system_directories) < 0 || allow_reading(ruleset, resolver) < 0)
		return -1;
	return landlock_enforce(ruleset);
}

int helper_confine(enum filter filter, struct error *err)
{
	if (capabilities_drop(0, CAPABILITIES_HELD, err) < 0)
		return -1;
	if (prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0)
		return fail_errno(err, "cannot protect a helper from debuggers");
	if (filter == FILTER_DIALER && hide_files() < 0)
		return fail_errno(err, "cannot apply Landlock to a helper");
	return seccomp_install(filter, err);
}

#include "grants/net/confine.h"

#include <linux/capability.h>
#include <linux/landlock.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/strv.h"
#include "base/sys/fd.h"
#include "base/text.h"
#include "plan/host/kernel.h"
#include "plan/host/mounts.h"
#include "sandbox/seccomp.h"

static void wipe_environment(void)
{
	for (char **text = environ; text && *text; text++)
		if (!text_after(*text, "RES_OPTIONS=") && !text_after(*text, "LOCALDOMAIN="))
			explicit_bzero(*text, strlen(*text));
}

/* With no_new_privs, and no way to run a program, the bounding set does not matter. */
static int drop_capabilities(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };
	if (syscall(SYS_capset, &header, none) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return -1;
	return prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
}

static int allow_reading(int ruleset, const char *const *paths)
{
	for (; *paths; paths++) {
		AUTO_FD int fd = open(*paths, O_PATH | O_CLOEXEC);
		struct landlock_path_beneath_attr rule = { LANDLOCK_ACCESS_FS_READ_FILE, fd };
		if (fd >= 0 && syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) < 0)
			return -1;
	}
	return 0;
}

/* A rule names an inode, and resolv.conf is replaced when the network changes: hence its usual directories. */
static int hide_files(void)
{
	int abi = kernel_landlock_abi();
	if (abi <= 0)
		return abi;
	const char *const *resolver =
		ARGV("/etc/hosts", "/etc/resolv.conf", "/etc/nsswitch.conf", "/run/systemd/resolve",
		     "/run/NetworkManager", "/run/resolvconf", "/run/netconfig", "/run/connman", "/nix/store");
	struct landlock_ruleset_attr handled = { LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR };
	AUTO_FD int ruleset = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0);
	if (ruleset < 0 || allow_reading(ruleset, system_directories) < 0 || allow_reading(ruleset, resolver) < 0)
		return -1;
	return (int)syscall(SYS_landlock_restrict_self, ruleset, 0);
}

int net_confine(enum filter filter, struct error *err)
{
	wipe_environment();
	if (drop_capabilities() < 0)
		return fail_errno(err, "cannot drop a helper's capabilities");
	if (filter == FILTER_DIALER && hide_files() < 0)
		return fail_errno(err, "cannot apply Landlock to a helper");
	return seccomp_install(filter, err);
}

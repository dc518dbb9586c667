#include "sandbox/privileges.h"

#include <errno.h>
#include <linux/keyctl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/sys/file.h"
#include "base/sys/userns.h"
#include "plan/host/kernel.h"

/*
 * Prevents a command from changing the mounts, which belong to the outer namespace; and, unless nesting is granted,
 * from making a user namespace in which it would have every capability again.
 */
int privileges_descend(int proc, int settings, uid_t uid, gid_t gid, bool may_nest, struct error *err)
{
	AUTO(id_maps) maps = id_maps_single(uid, gid);
	AUTO_FD int self = openat(proc, "self", O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (self < 0 || unshare(CLONE_NEWUSER) < 0 || id_maps_write(self, &maps) < 0) {
		error_set_errno(err, "cannot enter the inner user namespace");
		return advise_namespaces(err);
	}
	if (!may_nest && file_poke(settings, "user/max_user_namespaces", "0") < 0)
		return fail_errno(err, "cannot forbid further user namespaces");
	/* Prevents a command from tracing init. Only now, since it also stops the maps from being written. */
	if (prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0)
		return fail_errno(err, "cannot protect init from debuggers");
	return 0;
}

/* Prevents a command from using the keys in the user's session keyring, such as Kerberos tickets. */
int privileges_leave_keyring(struct error *err)
{
	/* Where keyrings are absent or closed to us, there is none to leave. */
	if (syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, NULL) < 0 && errno != ENOSYS && errno != EPERM) {
		error_set_errno(err, "cannot leave the session's keyring");
		return fail_advice(err, "raise the kernel.keys.maxkeys sysctl");
	}
	return 0;
}

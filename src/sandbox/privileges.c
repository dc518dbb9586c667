#include "sandbox/privileges.h"

#include <cap-ng.h>
#include <errno.h>
#include <linux/keyctl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/sys/file.h"
#include "base/sys/userns.h"
#include "plan/host/kernel.h"
#include "plan/plan.h"

static int enter_inner_namespace(int proc, int settings, uid_t uid, gid_t gid, bool may_nest, struct error *err)
{
	AUTO(id_maps) maps = id_maps_single(uid, gid);
	AUTO_FD int self = openat(proc, "self", O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (self < 0 || unshare(CLONE_NEWUSER) < 0 || id_maps_write(self, &maps) < 0) {
		error_set_errno(err, "cannot enter the inner user namespace");
		return advise_namespaces(err);
	}
	if (!may_nest && file_poke(settings, "user/max_user_namespaces", "0") < 0)
		return fail_errno(err, "cannot forbid further user namespaces");
	return 0;
}

/* libcap-ng remembers the thread that first calls it, so nothing may use it before the clone. */
static int limit_capabilities(uint64_t kept, capng_type_t sets, struct error *err)
{
	capng_clear(CAPNG_SELECT_ALL);
	for (unsigned capability = 0; capability < 64; capability++)
		if ((kept & CAPABILITY(capability)) && capng_update(CAPNG_ADD, sets, capability) < 0)
			return fail(err, "this kernel or libcap-ng lacks capability %u; do without it", capability);
	capng_select_t applied = kept && (sets & CAPNG_AMBIENT) ? CAPNG_SELECT_ALL : CAPNG_SELECT_BOTH;
	if (capng_apply(applied) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || capng_get_caps_process() < 0)
		return fail_errno(err, "cannot drop capabilities");

	/* The bounding set is read anew, since the library leaves it alone if its first look at it has failed. */
	uint64_t left = 0;
	int bounded;
	for (unsigned capability = 0; (bounded = prctl(PR_CAPBSET_READ, capability, 0, 0, 0)) >= 0; capability++)
		if (bounded || capng_have_capability(CAPNG_PERMITTED, capability) ||
		    capng_have_capability(CAPNG_INHERITABLE, capability))
			left |= CAPABILITY(capability);
	if (errno != EINVAL)
		return fail_errno(err, "cannot check the capabilities");
	return left == kept ? 0 : fail(err, "capabilities remain after dropping them; see --doctor");
}

int privileges_descend(int proc, int settings, uid_t uid, gid_t gid, bool may_nest, struct error *err)
{
	if (enter_inner_namespace(proc, settings, uid, gid, may_nest, err) < 0)
		return -1;
	/* Only now: the maps of a process that is not dumpable cannot be written. */
	if (prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0)
		return fail_errno(err, "cannot protect init from debuggers");
	return 0;
}

int privileges_leave_keyring(struct error *err)
{
	/* Where keyrings are absent or closed to us, there is none to leave. */
	if (syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, NULL) < 0 && errno != ENOSYS && errno != EPERM) {
		error_set_errno(err, "cannot leave the session's keyring");
		return fail_advice(err, "raise the kernel.keys.maxkeys sysctl");
	}
	return 0;
}

int privileges_drop(uint64_t kept, struct error *err)
{
	return limit_capabilities(
		kept, CAPNG_EFFECTIVE | CAPNG_PERMITTED | CAPNG_BOUNDING_SET | CAPNG_INHERITABLE | CAPNG_AMBIENT,
		err);
}

int privileges_keep_file_powers(struct error *err)
{
	return limit_capabilities(CAPABILITY(CAP_CHOWN) | CAPABILITY(CAP_DAC_OVERRIDE) | CAPABILITY(CAP_FOWNER) |
					  CAPABILITY(CAP_FSETID),
				  CAPNG_EFFECTIVE | CAPNG_PERMITTED | CAPNG_BOUNDING_SET, err);
}

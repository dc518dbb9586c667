#include "sandbox/confine.h"

#include <linux/capability.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>

#include "base/sys/mount.h"
#include "base/sys/tree.h"
#include "sandbox/export_mounts.h"
#include "sandbox/jobs.h"
#include "sandbox/landlock_rules.h"
#include "sandbox/limits.h"
#include "sandbox/helper_fds.h"
#include "sandbox/message.h"
#include "sandbox/netns.h"
#include "sandbox/privileges.h"
#include "sandbox/root_user.h"
#include "sandbox/seccomp.h"

/*
 * Must: keep nothing of the supervisor's, above all its terminal and its locks; and set no_new_privs before libfuse
 * runs, which would otherwise fall back to the setuid fusermount.
 */
static int detach(const struct init *init, struct error *err)
{
	AUTO_FREE int *keep = xcalloc(init->trees->len + 2, sizeof(int));
	for (size_t i = 0; i < init->trees->len; i++)
		keep[i] = init->trees->fds[i];
	keep[init->trees->len] = init->socket;
	keep[init->trees->len + 1] = init->moves;
	if (close_all_except(keep, init->trees->len + 2) < 0 || setsid() < 0 ||
	    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return fail_errno(err, "cannot detach the sandbox");
	return null_streams() < 0 ? fail_errno(err, "cannot open /dev/null") : 0;
}

/* Must come first, so that the daemons start while the rest is built. Must not keep a /dev/fuse open. */
static int mount_overlays(const struct init *init, struct error *err)
{
	vec_each(overlay, init->overlays) {
		AUTO_FD int device = -1;
		int tree = init->trees->fds[overlay->step->order] = overlay_mount(overlay, &device, err);
		if (tree < 0)
			return -1;
		/* Closing a context takes a grace period, so an overlay that nobody watches gets a stand-in. */
		AUTO_FD int context = overlay->step->kind == STEP_PROJECT
					      ? fspick(tree, "", FSPICK_EMPTY_PATH | FSPICK_CLOEXEC)
					      : dup_fd(tree);
		if (context < 0 ||
		    message_send(init->socket,
				 (struct message){ .type = MESSAGE_OVERLAY, .value = device < 0 ? 2 : 3 },
				 (int[]){ tree, context, device }, device < 0 ? 2 : 3) < 0)
			return fail_errno(err, "cannot hand over the overlay of %s", overlay->step->source);
	}
	return 0;
}

static int begin_network(const struct init *init, struct netns *network, struct error *err)
{
	return init->has_network || init->plan->network.value == NETWORK_HOST ? 0 : netns_begin(network, err);
}

static int open_network(const struct init *init, struct netns *network, const struct mount_table *mounts,
			struct error *err)
{
	if (network->maker && netns_enter(network, err) < 0)
		return -1;
	return listeners_open(init->plan, mounts, network->namespace, init->socket, err);
}

static int seal_root(const struct init *init, const struct mount_table *mounts, const struct strv *owned,
		     struct error *err)
{
	AUTO_FD int proc = mountpoint_open(mounts, "/proc", 0);
	AUTO_FD int settings = proc < 0 ? -1 : dir_open(proc, "sys");
	if (settings < 0)
		return fail_errno(err, "cannot open the sandbox's /proc");
	if (root_user_mask_private(mounts, init->plan, owned, err) < 0 ||
	    root_user_proc(mounts, init->plan, init->uid == 0, err) < 0 || rootfs_enter(mounts, err) < 0)
		return -1;
	bool as_root = init->plan->as_root;
	if (privileges_descend(proc, settings, as_root ? 0 : init->uid, as_root ? 0 : init->gid, init->plan->nested,
			       err) < 0)
		return -1;
	return init->plan->has_left_keyring ? 0 : privileges_leave_keyring(err);
}

/*
 * A capability counts only over namespaces that the inner user namespace owns, so these, and the network, are made
 * from within it. The kernel locks the mounts that it copies.
 */
static int unshare_for_capabilities(struct error *err)
{
	if (unshare(CLONE_NEWNS | CLONE_NEWIPC | CLONE_NEWUTS) < 0)
		return fail_errno(err, "cannot create namespaces for the added capabilities");
	return 0;
}

/* Must: leave no descriptor or mount that leads to the host, and no capability, beyond the plan's. */
static int build(const struct init *init, int *ruleset, struct error *err)
{
	const struct plan *plan = init->plan;
	bool has_no_capabilities = !plan->capabilities;
	AUTO(strv) owned = { 0 };
	if (init->uid == 0)
		root_user_list_owned(plan, init->trees, &owned);

	AUTO(netns) network = { .namespace = -1 };
	AUTO(mount_table) mounts = { .root = -1 };
	if (has_no_capabilities && begin_network(init, &network, err) < 0)
		return -1;
	if (rootfs_isolate(err) < 0 || mount_overlays(init, err) < 0 ||
	    rootfs_build(&mounts, plan, init->trees, err) < 0 ||
	    export_mounts(plan, &mounts, init->socket, err) < 0)
		return -1;
	if (has_no_capabilities && open_network(init, &network, &mounts, err) < 0)
		return -1;
	if (seal_root(init, &mounts, &owned, err) < 0)
		return -1;
	if (!has_no_capabilities &&
	    (begin_network(init, &network, err) < 0 || open_network(init, &network, &mounts, err) < 0))
		return -1;
	if (landlock_rules_make(plan, &mounts, ruleset, err) < 0 ||
	    (!has_no_capabilities && unshare_for_capabilities(err) < 0))
		return -1;
	return capabilities_drop(plan->capabilities, CAPABILITIES_AMBIENT, err);
}

/* Must: bind init itself as well as its jobs. */
static int confine(const struct init *init, int ruleset, struct error *err)
{
	const struct plan *plan = init->plan;
	bool wide = plan->nested || (plan->capabilities & CAPABILITY(CAP_NET_RAW));
	bool nesting = plan->nested || (plan->capabilities & CAPABILITY(CAP_SYS_CHROOT));
	if (prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) < 0)
		return fail_errno(err, "cannot tie the sandbox to agentwrap");
	if (landlock_rules_enforce(ruleset, err) < 0 ||
	    (plan->as_root && seccomp_install(FILTER_FAKE_ROOT, err) < 0) ||
	    seccomp_install(wide ? FILTER_WIDE_ARGUMENTS : FILTER_ARGUMENTS, err) < 0)
		return -1;
	return seccomp_install(nesting ? FILTER_NESTING_CALLS : FILTER_CALLS, err);
}

static int live(const struct init *init, struct error *err)
{
	AUTO_FD int ruleset = -1;
	if (limits_join_cgroup(init->plan, err) < 0 || detach(init, err) < 0 || build(init, &ruleset, err) < 0 ||
	    limits_cap_processes(init->plan, err) < 0 || confine(init, ruleset, err) < 0)
		return -1;
	close_fd(&ruleset);
	if (message_send(init->socket, (struct message){ .type = MESSAGE_READY }, NULL, 0) < 0)
		return fail_errno(err, "cannot reach agentwrap");
	return jobs_serve(init->socket, init->moves, err);
}

void init_main(const struct init *init)
{
	struct error err = { 0 };
	if (live(init, &err) == 0)
		_exit(0);
	message_send_error(init->socket, &err);
	_exit(1);
}

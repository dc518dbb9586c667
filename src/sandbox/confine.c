#include "sandbox/confine.h"

#include <linux/capability.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>

#include "base/sys/mount.h"
#include "base/sys/tree.h"
#include "sandbox/helper_fds.h"
#include "sandbox/hide_root_files.h"
#include "sandbox/landlock_rules.h"
#include "sandbox/limits.h"
#include "sandbox/message.h"
#include "sandbox/netns.h"
#include "sandbox/overlay/mount.h"
#include "sandbox/privileges.h"
#include "sandbox/seccomp.h"

/*
 * Prevents writes to a project from reaching the host. It comes first, so that the supervisor starts the daemons
 * while the rest is built. No /dev/fuse stays open here, through which a command could answer for a daemon.
 */
static int mount_overlays(const struct init_config *config, struct error *err)
{
	vec_each(overlay, config->overlays) {
		AUTO_FD int device = -1;
		int tree = config->trees->items[overlay->step->order] = overlay_mount(overlay, &device, err);
		if (tree < 0)
			return -1;
		/* Closing a context waits for the kernel, so an overlay that nobody watches gets a stand-in. */
		AUTO_FD int context = overlay->step->kind == STEP_PROJECT
					      ? fspick(tree, "", FSPICK_EMPTY_PATH | FSPICK_CLOEXEC)
					      : dup_fd(tree);
		int count = device < 0 ? 2 : 3;
		struct message mounted = { .type = MESSAGE_OVERLAY, .value = count };
		if (context < 0 ||
		    message_send(config->socket, mounted, (int[]){ tree, context, device }, count) < 0)
			return fail_errno(err, "cannot hand over the overlay of %s", overlay->step->source);
	}
	return 0;
}

/* Prevents any connection to the host's network or to its abstract sockets, unless that network was granted. */
static int begin_network(const struct init_config *config, struct netns *network, struct error *err)
{
	return config->has_network || config->plan->network.value == NETWORK_HOST ? 0 : netns_begin(network, err);
}

static int enter_network(const struct init_config *config, struct netns *network, const struct mount_table *mounts,
			 struct error *err)
{
	if (network->maker && netns_enter(network, err) < 0)
		return -1;
	return helper_fds_send_network(config->plan, mounts, network->namespace, config->socket, err);
}

/*
 * Prevents any path from leading to the host's files, and a command from undoing a mount. The mounts belong to the
 * outer user namespace, and from here on init is in an inner one.
 */
static int enter_root(const struct init_config *config, const struct mount_table *mounts, const struct strv *owned,
		      struct error *err)
{
	const struct plan *plan = config->plan;
	AUTO_FD int proc = mountpoint_open(mounts, "/proc", 0);
	AUTO_FD int settings = proc < 0 ? -1 : dir_open(proc, "sys");
	if (settings < 0)
		return fail_errno(err, "cannot open the sandbox's /proc");
	if (hide_root_by_masks(mounts, plan, owned, err) < 0 ||
	    hide_root_in_proc(mounts, plan, config->uid == 0, err) < 0 || rootfs_enter(mounts, err) < 0)
		return -1;
	uid_t uid = plan->as_root ? 0 : config->uid;
	gid_t gid = plan->as_root ? 0 : config->gid;
	if (privileges_descend(proc, settings, uid, gid, plan->nested, err) < 0)
		return -1;
	return plan->has_left_keyring ? 0 : privileges_leave_keyring(err);
}

/*
 * A granted capability counts only over namespaces that the inner user namespace owns, so these, and the network,
 * are made from within it. The kernel locks the mounts that it copies, which prevents their removal even so.
 */
static int unshare_for_capabilities(struct error *err)
{
	if (unshare(CLONE_NEWNS | CLONE_NEWIPC | CLONE_NEWUTS) < 0)
		return fail_errno(err, "cannot create namespaces for the added capabilities");
	return 0;
}

/* On return no descriptor or mount leads to the host, and no capability is left, beyond those of the plan. */
static int build(const struct init_config *config, int *ruleset, struct error *err)
{
	const struct plan *plan = config->plan;
	bool keeps_capabilities = plan->capabilities;
	AUTO(strv) owned = { 0 };
	if (config->uid == 0)
		hide_root_list_unmapped(plan, config->trees, &owned);

	AUTO(netns) network = { .namespace = -1 };
	AUTO(mount_table) mounts = { .root = -1 };
	if (!keeps_capabilities && begin_network(config, &network, err) < 0)
		return -1;
	if (rootfs_isolate(err) < 0 || mount_overlays(config, err) < 0 ||
	    rootfs_build(&mounts, plan, config->trees, err) < 0 ||
	    helper_fds_send_mounts(plan, &mounts, config->socket, err) < 0)
		return -1;
	if (!keeps_capabilities && enter_network(config, &network, &mounts, err) < 0)
		return -1;
	if (enter_root(config, &mounts, &owned, err) < 0)
		return -1;
	if (keeps_capabilities &&
	    (begin_network(config, &network, err) < 0 || enter_network(config, &network, &mounts, err) < 0))
		return -1;
	if (landlock_rules_make(plan, &mounts, ruleset, err) < 0 ||
	    (keeps_capabilities && unshare_for_capabilities(err) < 0))
		return -1;
	return capabilities_drop(plan->capabilities, CAPABILITIES_AMBIENT, err);
}

/*
 * Prevents the use of the parts of the kernel that a command has no need of, where most of its holes are found.
 * The filters bind init itself too, so a command that took init over would gain nothing.
 */
static int filter_calls(const struct plan *plan, struct error *err)
{
	bool wide = plan->nested || (plan->capabilities & CAPABILITY(CAP_NET_RAW));
	bool nesting = plan->nested || (plan->capabilities & CAPABILITY(CAP_SYS_CHROOT));
	if ((plan->as_root && seccomp_install(FILTER_FAKE_ROOT, err) < 0) ||
	    seccomp_install(wide ? FILTER_WIDE_ARGUMENTS : FILTER_ARGUMENTS, err) < 0)
		return -1;
	return seccomp_install(nesting ? FILTER_NESTING_CALLS : FILTER_CALLS, err);
}

int confine(const struct init_config *config, struct error *err)
{
	AUTO_FD int ruleset = -1;
	if (build(config, &ruleset, err) < 0 || limits_cap_processes(config->plan, err) < 0)
		return -1;
	/* Prevents a sandbox from outliving its supervisor. A change of ids would clear this, so it comes last. */
	if (prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) < 0)
		return fail_errno(err, "cannot tie the sandbox to agentwrap");
	return landlock_rules_enforce(ruleset, err) < 0 ? -1 : filter_calls(config->plan, err);
}

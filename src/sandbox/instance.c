#include "sandbox/instance.h"

#include <errno.h>
#include <linux/magic.h>
#include <sched.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "base/sys/process.h"
#include "base/sys/tree.h"
#include "sandbox/hide_root_files.h"
#include "sandbox/init_start.h"

static int prepare_overlays(const struct plan *plan, struct overlays *overlays, struct error *err)
{
	vec_each(overlay, overlays)
		if (overlay_prepare(overlay, plan, err) < 0)
			return -1;
	return 0;
}

static int prepare_host(const struct plan *plan, struct overlays *overlays, struct error *err)
{
	vec_each(step, &plan->steps)
		if (step->create && dir_make_path(step->source) < 0)
			return fail_errno(err, "%s: cannot create %s", step->origin.label, step->source);
	return prepare_overlays(plan, overlays, err);
}

/*
 * Whether directories can come to be renamed on the kernel engine. An agent's transcripts do not count: nothing
 * renames theirs, and a rename that passes through init can be interrupted by a signal.
 */
static bool needs_help_to_rename(const struct init_config *config)
{
	vec_each(overlay, config->overlays)
		if (overlay->engine == ENGINE_KERNEL || (overlay->step->tries_kernel && overlay->step->is_image))
			return true;
	struct statfs shared;
	for (size_t i = 0; config->has_network && i < config->trees->len; i++)
		if (fstatfs(config->trees->items[i], &shared) == 0 && shared.f_type == OVERLAYFS_SUPER_MAGIC)
			return true;
	return false;
}

/* Needs the caller's ids as the host has them. */
static int complete_config(struct instance *instance, struct init_config *config, struct error *err)
{
	config->uid = geteuid();
	config->gid = getegid();
	if (config->uid == 0)
		hide_root_by_idmap(config->plan, config->trees);
	config->renames = needs_help_to_rename(config) ? RENAMES_UNAIDED : RENAMES_NONE;
	/* A sandbox beside another has that one's layers, which its own supervisor does not know. */
	bool is_aided = config->renames == RENAMES_UNAIDED && !config->has_network;
	if (is_aided && packet_pair(&instance->renames, &config->renames) < 0)
		return fail_errno(err, "cannot create a socket for the sandbox");
	return 0;
}

static void init_config_free(struct init_config *config)
{
	close_fd(&config->renames);
}

static ino_t own_user_namespace(void)
{
	struct stat status;
	return stat("/proc/self/ns/user", &status) < 0 ? 0 : status.st_ino;
}

void instance_start_early(struct instance *instance)
{
	AUTO(error) ignored = { 0 };
	instance->started_from = own_user_namespace();
	instance->init = init_start(&instance->socket, NULL, false, &ignored);
}

static int start_init(struct instance *instance, const struct plan *plan, struct overlays *overlays,
		      struct error *err)
{
	/* A supervisor that has entered a user namespace since would have no power over an early init's mounts. */
	if (instance->init <= 0 || plan->cgroup || instance->started_from != own_user_namespace()) {
		instance_free(instance);
		if ((instance->init = init_start(&instance->socket, plan->cgroup, false, err)) < 0)
			return -1;
	}
	AUTO(trees) trees = trees_for(plan);
	AUTO(init_config) config = { plan, overlays, &trees, .renames = -1 };
	if (prepare_host(plan, overlays, err) < 0 || complete_config(instance, &config, err) < 0)
		return -1;
	init_send_config(instance->socket, &config);
	return 0;
}

static int take_overlays(struct instance *instance, const struct plan *plan, const struct overlays *overlays,
			 struct error *err)
{
	vec_each(overlay, overlays) {
		AUTO(envelope) mounted = ENVELOPE_INIT;
		if (message_expect(instance->socket, MESSAGE_OVERLAY, &mounted, err) < 0)
			return -1;
		int root = take_fd(&mounted.fds[0]);
		int context = take_fd(&mounted.fds[1]);
		vec_push(&instance->overlays, (struct live_overlay){ overlay, root, context });
		if (context < 0 || (mounted.message.value > 2 && mounted.fds[2] < 0))
			return fail(err, "no descriptor is free for the overlay of %s; raise ulimit -n",
				    overlay->step->source);
		if (mounted.fds[2] < 0) {
			overlay->engine = ENGINE_KERNEL;
			continue;
		}
		struct daemon daemon = { .errors = -1, .report = -1, .overlay = overlay };
		int started = daemon_start(&daemon, plan, overlays->fuse_program, mounted.fds[2], err);
		vec_push(&instance->daemons, daemon);
		if (started < 0)
			return -1;
	}
	return 0;
}

/* An overlay whose daemon died fails in ways that hide the cause, so the daemon's own words come first. */
static int prefer_daemon_error(struct instance *instance, struct error *err)
{
	enum { DYING_MICROSECONDS = 20000 };
	if (instance->daemons.len)
		usleep(DYING_MICROSECONDS);
	instance_check(instance, err);
	return -1;
}

static int serve_overlays(struct instance *instance, const struct plan *plan, struct overlays *overlays,
			  struct error *err)
{
	if (take_overlays(instance, plan, overlays, err) < 0)
		return -1;
	/* Removing a directory may wait for the disk, which costs nothing while init is busy. */
	vec_each(overlay, overlays)
		overlay_clean_work(overlay);
	vec_each(daemon, &instance->daemons) {
		AUTO_FREE char *hooked = daemon_await(daemon, err);
		if (!hooked)
			return -1;
		replace_text(&overlays->account, xasprintf(USING_FUSE "in %s %s", daemon->program, hooked));
	}
	return 0;
}

static int start(struct instance *instance, const struct plan *plan, struct overlays *overlays, bool *has_init,
		 struct error *err)
{
	*has_init = start_init(instance, plan, overlays, err) == 0;
	return *has_init ? serve_overlays(instance, plan, overlays, err) : -1;
}

static bool uses_fuse(const struct overlays *overlays)
{
	vec_each(overlay, overlays)
		if (overlay->engine == ENGINE_FUSE)
			return true;
	return false;
}

/* Whether fuse-overlayfs is fit shows only once it has been started, which is before anything is written. */
int instance_start(struct instance *instance, const struct plan *plan, struct overlays *overlays, struct error *err)
{
	bool has_init;
	if (start(instance, plan, overlays, &has_init, err) == 0)
		return 0;
	if (!has_init || !uses_fuse(overlays))
		return -1;
	if (!overlays->may_fall_back)
		return err->advised || !instance->daemons.len
			       ? -1
			       : fail_advice(err, "install your distribution's fuse-overlayfs, or sync what is "
						  "pending and use --backend=kernel");

	AUTO(error) unfit = *err;
	*err = (struct error){ 0 };
	replace_text(&overlays->account, xasprintf("using the kernel engine: %s", unfit.text));
	instance_kill_daemons(instance);
	instance_free(instance);
	if (overlays_fall_back(overlays, err) == 0 && start(instance, plan, overlays, &has_init, err) == 0)
		return 0;
	return fail_context(err, "%s; and without it", unfit.text);
}

int instance_start_beside(struct instance *instance, const struct plan *plan, struct trees *trees,
			  struct overlays *overlays, int owner, int network, struct error *err)
{
	AUTO(init_config) config = { plan, overlays, trees, .renames = -1, .has_network = true };
	if (prepare_overlays(plan, overlays, err) < 0 || complete_config(instance, &config, err) < 0)
		return -1;
	if (setns(owner, CLONE_NEWUSER) < 0 || (network >= 0 && setns(network, CLONE_NEWNET) < 0))
		return fail_errno(err, "cannot enter the sandbox's namespaces");
	if ((instance->init = init_start(&instance->socket, plan->cgroup, true, err)) < 0)
		return -1;
	init_send_config(instance->socket, &config);
	return serve_overlays(instance, plan, overlays, err);
}

int instance_await_ready(struct instance *instance, struct error *err)
{
	AUTO(envelope) ready = ENVELOPE_INIT;
	if (!instance->ready && message_expect(instance->socket, MESSAGE_READY, &ready, err) < 0)
		return prefer_daemon_error(instance, err);
	instance->ready = true;
	return 0;
}

/* If init has failed, its own words say more than the failure to reach it. */
static int ask(struct instance *instance, struct message request, const int *fds, size_t count, struct error *err)
{
	int failure = message_send(instance->socket, request, fds, count) < 0 ? errno : 0;
	if (instance_await_ready(instance, err) < 0)
		return -1;
	errno = failure;
	return failure ? fail_errno(err, "cannot reach the sandbox") : 0;
}

int instance_open_terminal(struct instance *instance, int ends[2], struct error *err)
{
	AUTO(envelope) answer = ENVELOPE_INIT;
	if (ask(instance, (struct message){ .type = MESSAGE_OPEN_TERMINAL }, NULL, 0, err) < 0 ||
	    message_expect(instance->socket, MESSAGE_TERMINAL, &answer, err) < 0)
		return -1;
	ends[0] = take_fd(&answer.fds[0]);
	ends[1] = take_fd(&answer.fds[1]);
	return 0;
}

int instance_spawn(struct instance *instance, const struct plan *plan, const struct launch *launch,
		   struct message *answer, struct error *err)
{
	const int *streams = launch->streams;
	AUTO(buf) packed = { 0 };
	buf_add(&packed, plan->cwd, strlen(plan->cwd) + 1);
	strv_pack(launch->argv, '\0', &packed);
	vec_each(variable, &plan->environment)
		buf_add(&packed, variable->text, strlen(variable->text) + 1);

	AUTO_FD int strings = memory_file(packed.data, packed.len);
	int fds[] = { strings, streams[1], streams[2], streams[0] };
	struct message request = { MESSAGE_SPAWN, launch->job, (int32_t)launch->argv->len,
				   (launch->foreground ? FLAG_FOREGROUND : 0) | launch->flags };
	if (strings < 0)
		return fail_errno(err, "cannot send the command to the sandbox");
	if (ask(instance, request, fds, ARRAY_LEN(fds) - (streams[0] < 0), err) < 0)
		return -1;

	AUTO(envelope) reply = ENVELOPE_INIT;
	int received;
	while ((received = message_receive(instance->socket, &reply, err)) > 0 && launch->missed &&
	       reply.message.job != launch->job)
		vec_push(launch->missed, reply.message);
	*answer = reply.message;
	if (received > 0 && (answer->type == MESSAGE_STARTED || answer->type == MESSAGE_NOT_STARTED))
		return 0;
	fail_out_of_turn(received, err);
	return prefer_daemon_error(instance, err);
}

int instance_check(struct instance *instance, struct error *err)
{
	vec_each(daemon, &instance->daemons)
		if (daemon_check(daemon, err) < 0)
			return -1;
	return 0;
}

void instance_kill_daemons(const struct instance *instance)
{
	vec_each(daemon, &instance->daemons)
		if (daemon->pid > 0)
			kill(daemon->pid, SIGKILL);
}

/*
 * Init ends only when its namespace is empty. A process that is killed still writes back what it had mapped, and
 * one that waits for a daemon's answer cannot end without that.
 */
static void end_init(struct instance *instance)
{
	AUTO_FD int init = instance->init > 0 && instance->daemons.len && kill(instance->init, SIGKILL) == 0
				   ? (int)syscall(SYS_pidfd_open, instance->init, 0)
				   : -1;
	if (init < 0 || !fd_is_ready(init, DAEMON_GRACE_MILLISECONDS))
		instance_kill_daemons(instance);
	process_end(&instance->init);
}

void instance_free(struct instance *instance)
{
	/* Closing a context waits for a grace period, as init's end does. */
	close_fd(&instance->socket);
	close_fd(&instance->renames);
	vec_each(live, &instance->overlays) {
		close_fd(&live->root);
		close_fd(&live->context);
	}
	free(instance->overlays.items);

	end_init(instance);
	vec_free(&instance->daemons, daemon_free);
	*instance = (struct instance)INSTANCE_INIT;
}

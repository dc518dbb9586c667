#include "run/agent/sidecar_helper.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>

#include "base/sys/clock.h"
#include "plan/host/kernel.h"
#include "run/agent/sidecar_ready.h"
#include "run/agent/sidecar_sandbox.h"
#include "run/agent/sidecar_stdio.h"
#include "sandbox/helper_ipc.h"

enum { CLIENT_LIMIT = 64 };

struct sidecar_helper {
	const struct sidecar *sidecar;
	struct plan plan;
	char *session;
};

/* Only an image needs one. It tries the kernel engine first. */
static void list_overlays(const struct plan *plan, struct overlays *overlays)
{
	const struct step *root = plan->steps.items;
	if (!root->layer)
		return;
	AUTO(error) no_fuse = { 0 };
	overlays->fuse_program = kernel_find_fuse(&no_fuse);
	vec_push(overlays,
		 (struct overlay){ root, xstrdup(root->layer), no_fuse.text ? ENGINE_KERNEL : ENGINE_FUSE });
}

/* Takes the descriptors in the order of plan/helper.h. */
static int build(struct server *server, struct overlays *overlays, struct error *err)
{
	const struct plan *plan = server->plan;
	AUTO(trees) trees = trees_for(plan);
	AUTO_FD int owner = helper_ipc_receive_fd(server->link, err);
	if (err->text)
		return -1;
	vec_each(step, &plan->steps)
		if (step->kind == STEP_PROJECT &&
		    (trees.fds[step->order] = helper_ipc_receive_fd(server->link, err)) < 0)
			return -1;
	AUTO_FD int network = plan->network.value == NETWORK_HOST ? -1 : helper_ipc_receive_fd(server->link, err);
	if (err->text || instance_start_beside(&server->instance, plan, &trees, overlays, owner, network, err) < 0)
		return -1;
	return capabilities_drop(0, CAPABILITIES_BOUNDED, err) < 0 ? -1
								   : helper_ipc_die_with_parent(server->link, err);
}

static void admit(struct server *server, int door)
{
	AUTO(error) err = { 0 };
	AUTO_FD int client = accept4(door, NULL, NULL, SOCK_CLOEXEC);
	if (client < 0)
		return;
	server_kill_lingering(server);
	if (server->processes.len >= CLIENT_LIMIT)
		error_set(&err, "it has %d clients already", CLIENT_LIMIT);
	else if (server_start(server, client, &err) == 0)
		return;
	helper_ipc_warn(server->link, "sidecar %s: %s", server->sidecar->name, err.text);
}

/* Returns 0 when the run ends. */
static int attend(struct server *server, int door, struct error *err)
{
	for (;;) {
		int news = server_wait(server, door, 0, err);
		if (news < 0 || news == NEWS_RUN_ENDED)
			return news < 0 ? -1 : 0;
		if (news == NEWS_READABLE)
			admit(server, door);
		if (news == NEWS_EXIT && (door < 0 || server->status)) {
			AUTO(error) ended = { 0 };
			server_blame(server, &ended, "has ended with status %d", server->status);
			helper_ipc_warn(server->link, "%s", ended.text);
		}
	}
}

/* A server may have something of its own to save. */
static void wind_down(struct server *server)
{
	AUTO(error) ignored = { 0 };
	int64_t deadline = clock_milliseconds() + GRACE_MILLISECONDS;
	server->link = -1;
	server_signal_all(server, SIGTERM);
	while (server->processes.len && server_wait(server, -1, deadline, &ignored) == NEWS_EXIT)
		continue;
}

static int serve(void *data, int link, struct error *err)
{
	const struct sidecar_helper *keeper = data;
	AUTO(overlays) overlays = { 0 };
	list_overlays(&keeper->plan, &overlays);
	AUTO(server)
	server = { keeper->sidecar, &keeper->plan, INSTANCE_INIT, .link = link, .log = SIDECAR_LOG_INIT };
	bool has_door = keeper->sidecar->transport.value == TRANSPORT_STDIO;
	if (build(&server, &overlays, err) < 0 ||
	    sidecar_log_open(&server.log, keeper->session, keeper->sidecar->name, err) < 0)
		return fail_context(err, "sidecar %s", keeper->sidecar->name);
	AUTO_FD int door = has_door ? helper_ipc_receive_fd(link, err) : -1;
	if (err->text || (has_door ? sidecar_await_stdio : sidecar_await_http)(&server, err) < 0 ||
	    helper_ipc_ready(link, err) < 0 || attend(&server, door, err) < 0)
		return -1;
	wind_down(&server);
	return 0;
}

static void release(void *data)
{
	struct sidecar_helper *keeper = data;
	plan_free(&keeper->plan);
	free(keeper->session);
	free(keeper);
}

void sidecar_helper_plan(struct plan *plan, const struct sidecar *sidecar, struct plan *inside, const char *session)
{
	struct sidecar_helper *keeper = xcalloc(1, sizeof(*keeper));
	*keeper = (struct sidecar_helper){ sidecar, *inside, session ? xstrdup(session) : NULL };
	*inside = (struct plan){ 0 };

	struct helper helper = { "a sidecar's keeper", sidecar->origin,
				 .takes_userns = true, .takes_network = keeper->plan.network.value != NETWORK_HOST,
				 .serve = serve,       .data = keeper,
				 .release = release };
	vec_each(step, &keeper->plan.steps)
		if (step->kind == STEP_PROJECT)
			strv_add(&helper.shared, step->dest);
	if (sidecar->transport.value == TRANSPORT_STDIO)
		vec_push(&helper.listeners, (struct listener){ AF_UNIX, sidecar_stdio_socket_path(sidecar->name) });
	vec_push(&plan->helpers, helper);
}

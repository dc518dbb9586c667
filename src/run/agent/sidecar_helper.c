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
	AUTO_FD int owner = helper_ipc_receive_fd(server->supervisor, err);
	if (err->text)
		return -1;
	vec_each(step, &plan->steps)
		if (step->kind == STEP_PROJECT &&
		    (trees.fds[step->order] = helper_ipc_receive_fd(server->supervisor, err)) < 0)
			return -1;
	AUTO_FD int network =
		plan->network.value == NETWORK_HOST ? -1 : helper_ipc_receive_fd(server->supervisor, err);
	if (err->text || instance_start_beside(&server->instance, plan, &trees, overlays, owner, network, err) < 0)
		return -1;
	return capabilities_drop(0, CAPABILITIES_BOUNDED, err) < 0
		       ? -1
		       : helper_ipc_die_with_parent(server->supervisor, err);
}

static void accept_client(struct server *server, int listener)
{
	AUTO(error) err = { 0 };
	AUTO_FD int client = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	if (client < 0)
		return;
	server_kill_lingering(server);
	if (server->processes.len >= CLIENT_LIMIT)
		error_set(&err, "it has %d clients already", CLIENT_LIMIT);
	else if (server_start(server, client, &err) == 0)
		return;
	helper_ipc_warn(server->supervisor, "sidecar %s: %s", server->sidecar->name, err.text);
}

/* Returns 0 when the run ends. */
static int serve_clients(struct server *server, int listener, struct error *err)
{
	for (;;) {
		int event = server_wait(server, listener, 0, err);
		if (event < 0 || event == WAIT_RUN_ENDED)
			return event < 0 ? -1 : 0;
		if (event == WAIT_READABLE)
			accept_client(server, listener);
		if (event == WAIT_EXIT && (listener < 0 || server->status)) {
			AUTO(error) ended = { 0 };
			fail_with_log(server, &ended, "has ended with status %d", server->status);
			helper_ipc_warn(server->supervisor, "%s", ended.text);
		}
	}
}

/* A server may have something of its own to save. */
static void stop_servers(struct server *server)
{
	AUTO(error) ignored = { 0 };
	int64_t deadline = clock_milliseconds() + GRACE_MILLISECONDS;
	server->supervisor = -1;
	server_signal_all(server, SIGTERM);
	while (server->processes.len && server_wait(server, -1, deadline, &ignored) == WAIT_EXIT)
		continue;
}

static int serve(void *data, int supervisor, struct error *err)
{
	const struct sidecar_helper *self = data;
	AUTO(overlays) overlays = { 0 };
	list_overlays(&self->plan, &overlays);
	AUTO(server)
	server = { self->sidecar, &self->plan, INSTANCE_INIT, .supervisor = supervisor, .log = SIDECAR_LOG_INIT };
	bool has_listener = self->sidecar->transport.value == TRANSPORT_STDIO;
	if (build(&server, &overlays, err) < 0 ||
	    sidecar_log_open(&server.log, self->session, self->sidecar->name, err) < 0)
		return fail_context(err, "sidecar %s", self->sidecar->name);
	AUTO_FD int listener = has_listener ? helper_ipc_receive_fd(supervisor, err) : -1;
	if (err->text || (has_listener ? sidecar_await_stdio : sidecar_await_http)(&server, err) < 0 ||
	    helper_ipc_ready(supervisor, err) < 0 || serve_clients(&server, listener, err) < 0)
		return -1;
	stop_servers(&server);
	return 0;
}

static void release(void *data)
{
	struct sidecar_helper *self = data;
	plan_free(&self->plan);
	free(self->session);
	free(self);
}

void sidecar_helper_plan(struct plan *plan, const struct sidecar *sidecar, struct plan *inside, const char *session)
{
	struct sidecar_helper *self = xcalloc(1, sizeof(*self));
	*self = (struct sidecar_helper){ sidecar, *inside, session ? xstrdup(session) : NULL };
	*inside = (struct plan){ 0 };

	struct helper helper = { "a sidecar's helper", sidecar->origin,
				 .takes_userns = true, .takes_network = self->plan.network.value != NETWORK_HOST,
				 .serve = serve,       .data = self,
				 .release = release };
	vec_each(step, &self->plan.steps)
		if (step->kind == STEP_PROJECT)
			strv_add(&helper.shared, step->dest);
	if (sidecar->transport.value == TRANSPORT_STDIO)
		vec_push(&helper.listeners, (struct listener){ AF_UNIX, sidecar_stdio_socket_path(sidecar->name) });
	vec_push(&plan->helpers, helper);
}

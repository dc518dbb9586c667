#include "grants/proxy/proxy.h"

#include <errno.h>
#include <sys/socket.h>

#include "base/sys/fd.h"
#include "grants/helper/relay.h"
#include "grants/proxy/helper/connector.h"
#include "grants/proxy/helper/frontend.h"
#include "sandbox/helper_ipc.h"
#include "sandbox/message.h"

struct proxy {
	const struct grants *grants;
	struct upstreams upstreams;
};

/* It follows the gate in death, as the gate follows the supervisor. */
static _Noreturn void become_porter(size_t limit, int channel, int link)
{
	struct error err = { 0 };
	if (helper_ipc_die_with_parent(link, &err) == 0)
		proxy_frontend_serve(limit, channel, link, &err);
	if (err.text)
		message_send_error(link, &err);
	_exit(1);
}

static int serve(void *data, int link, struct error *err)
{
	const struct proxy *proxy = data;
	int pair[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return fail_errno(err, "cannot start the proxy");
	AUTO_FD int gates = pair[0];
	AUTO_FD int porters = pair[1];

	size_t limit = relay_make_room();
	pid_t porter = fork();
	if (porter < 0)
		return fail_errno(err, "cannot start the proxy");
	if (porter == 0) {
		close_fd(&gates);
		become_porter(limit, porters, link);
	}
	close_fd(&porters);
	return proxy_connector_serve(proxy->grants, &proxy->upstreams, gates, link, err);
}

static void release(void *data)
{
	struct proxy *proxy = data;
	upstreams_free(&proxy->upstreams);
	free(proxy);
}

void proxy_plan(struct plan *plan, uint16_t port, const struct grants *grants, struct upstreams *upstreams,
		struct origin origin)
{
	struct proxy *proxy = xcalloc(1, sizeof(*proxy));
	*proxy = (struct proxy){ grants, *upstreams };
	*upstreams = (struct upstreams){ 0 };
	vec_push(&plan->helpers,
		 (struct helper){ "the proxy", origin, .serve = serve, .data = proxy, .release = release });
	vec_push(&vec_last(&plan->helpers)->listeners, (struct listener){ AF_INET, .port = port });
}

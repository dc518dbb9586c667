#include "grants/net/helper/forward.h"

#include <errno.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/ioctl.h>

#include "base/sys/fd.h"
#include "base/text.h"
#include "grants/helper/confine.h"
#include "grants/helper/relay.h"
#include "grants/net/connect.h"
#include "sandbox/helper_ipc.h"

/* One for each listener. */
struct route {
	int family;         /* of the listener */
	uint16_t host_port; /* where an inward one listens */
	char *host;         /* NULL for the loopback */
	uint16_t port;
	atomic_bool told;
};

struct forwarder {
	VEC(struct route) routes;
	bool own_network;
	const char *label;
	int link;
};

static const char name[] = "the port forwarder";

static struct in6_addr loopback(bool six)
{
	return six ? in6addr_loopback : address_from_ipv4((struct in_addr){ htonl(INADDR_LOOPBACK) });
}

/* A client of "localhost" cannot fall back to the other family once we have accepted it, so we do. */
static int follow(const struct route *route, struct error *err)
{
	AUTO(addresses) addresses = { 0 };
	if (!route->host) {
		vec_push(&addresses, loopback(route->family == AF_INET6));
		vec_push(&addresses, loopback(route->family != AF_INET6));
	} else if (dial_lookup(route->host, &addresses, err) < 0) {
		return -1;
	}
	int server = dial(&addresses, route->port);
	if (server < 0)
		return fail_errno(err, "cannot reach port %u of %s", route->port,
				  route->host ? route->host : "the host");
	return server;
}

/* It is no news that a server inside has yet to start. */
static void join(void *data, struct connection *connection)
{
	struct forwarder *forwarder = data;
	struct route *route = &forwarder->routes.items[connection->listener];
	AUTO(error) err = { 0 };
	connection->server = follow(route, &err);
	if (connection->server < 0 && !route->host_port && !atomic_exchange(&route->told, true))
		helper_ipc_warn(forwarder->link, "%s: %s; check that it answers outside the sandbox",
				forwarder->label, err.text);
}

static int run(struct forwarder *forwarder, struct relay *relay, struct error *err)
{
	forwarder->link = relay->link;
	relay->name = name;
	relay->connect = join;
	relay->data = forwarder;
	relay->limit = relay_make_room();
	if (net_confine(FILTER_DIALER, err) < 0 || helper_ipc_ready(relay->link, err) < 0)
		return -1;
	return relay_run(relay, err);
}

static int serve_outward(void *data, int link, struct error *err)
{
	struct forwarder *forwarder = data;
	AUTO(relay) relay = { .link = link };
	while (relay.listeners.len < forwarder->routes.len) {
		vec_push(&relay.listeners, helper_ipc_receive_fd(link, err));
		if (*vec_last(&relay.listeners) == -1)
			return -1;
	}
	return run(forwarder, &relay, err);
}

static int listen_on_host(const struct route *route, struct error *err)
{
	struct in6_addr address = loopback(route->family == AF_INET6);
	union socket_address place = socket_address(&address, route->host_port);
	AUTO_FD int fd = socket(route->family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) == 0 &&
	    bind(fd, &place.any, sizeof(place)) == 0 && listen(fd, SOMAXCONN) == 0)
		return take_fd(&fd);
	if (route->family == AF_INET6 && (errno == EAFNOSUPPORT || errno == EADDRNOTAVAIL))
		return HELPER_FD_ABSENT;
	error_set_errno(err, "cannot listen on port %u of the host", route->host_port);
	return fail_advice(err, "choose a free one%s, as in HOSTPORT:%u", err->code == EACCES ? " above 1023" : "",
			   route->port);
}

/* The listeners stay in the host's network, and are then all that this process has of it. */
static int enter_network(int link, struct error *err)
{
	AUTO_FD int network = helper_ipc_receive_fd(link, err);
	if (network == -1)
		return -1;
	AUTO_FD int owner = ioctl(network, NS_GET_USERNS);
	if (owner < 0 || setns(owner, CLONE_NEWUSER) < 0 || setns(network, CLONE_NEWNET) < 0)
		return fail_errno(err, "cannot enter the sandbox's network");
	return helper_ipc_die_with_parent(link, err);
}

static int serve_inward(void *data, int link, struct error *err)
{
	struct forwarder *forwarder = data;
	AUTO(relay) relay = { .link = link };
	vec_each(route, &forwarder->routes) {
		vec_push(&relay.listeners, listen_on_host(route, err));
		if (*vec_last(&relay.listeners) == -1)
			return -1;
	}
	if (forwarder->own_network && enter_network(link, err) < 0)
		return -1;
	return run(forwarder, &relay, err);
}

static void release(void *data)
{
	struct forwarder *forwarder = data;
	vec_each(route, &forwarder->routes)
		free(route->host);
	free(forwarder->routes.items);
	free(forwarder);
}

static struct helper *find_or_add(struct plan *plan, typeof(serve_inward) *serve, struct origin origin)
{
	vec_each(helper, &plan->helpers)
		if (helper->serve == serve && streq(helper->origin.label, origin.label))
			return helper;
	struct forwarder *forwarder = xcalloc(1, sizeof(*forwarder));
	forwarder->label = origin.label;
	vec_push(&plan->helpers,
		 (struct helper){ name, origin, .serve = serve, .data = forwarder, .release = release });
	return vec_last(&plan->helpers);
}

void forward_plan(struct plan *plan, struct listener door, const char *host, uint16_t port, struct origin origin)
{
	struct helper *helper = find_or_add(plan, serve_outward, origin);
	struct forwarder *forwarder = helper->data;
	vec_push(&helper->listeners, door);
	vec_push(&forwarder->routes,
		 (struct route){ door.family, .host = host ? xstrdup(host) : NULL, .port = port });
}

void forward_plan_inward(struct plan *plan, uint16_t host_port, uint16_t port, bool own_network,
			 struct origin origin)
{
	struct helper *helper = find_or_add(plan, serve_inward, origin);
	struct forwarder *forwarder = helper->data;
	helper->takes_network = forwarder->own_network = own_network;
	vec_push(&forwarder->routes, (struct route){ AF_INET, host_port, .port = port });
	vec_push(&forwarder->routes, (struct route){ AF_INET6, host_port, .port = port });
}

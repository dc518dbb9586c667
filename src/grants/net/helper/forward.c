/*
 * agentwrap-ports passes each connection to one fixed place, and reads none of it. A connection may stay silent for
 * ever, and either side may finish sending first.
 */
#include <errno.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/ioctl.h>

#include "base/sys/fd.h"
#include "grants/helper/confine.h"
#include "grants/helper/main.h"
#include "grants/helper/relay.h"
#include "grants/net/connect.h"

struct forwarder {
	VEC(struct port_route) routes;
	const char *label;
	bool enters_network;
};

static void read_settings(struct serializer *settings, void *data)
{
	struct forwarder *forwarder = data;
	serialize_text(settings, &forwarder->label);
	serialize_value(settings, &forwarder->enters_network);
	while (serializer_has_more(settings)) {
		vec_push(&forwarder->routes, (struct port_route){ 0 });
		serialize_port_route(settings, vec_last(&forwarder->routes));
	}
}

static struct in6_addr loopback(bool six)
{
	return six ? in6addr_loopback : address_from_ipv4((struct in_addr){ htonl(INADDR_LOOPBACK) });
}

/* A client of "localhost" cannot fall back to the other family once we have accepted it, so we do. */
static int connect_route(const struct port_route *route, struct error *err)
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

/* A published port whose server inside has yet to start gets no warning. */
static void connect_client(void *data, struct connection *connection)
{
	struct forwarder *forwarder = data;
	struct port_route *route = &forwarder->routes.items[connection->listener];
	AUTO(error) err = { 0 };
	connection->server = connect_route(route, &err);
	if (connection->server < 0 && !route->host_port && !atomic_exchange(&route->warned, true))
		helper_ipc_warn(HELPER_SOCKET, "%s: %s; check that it answers outside the sandbox",
				forwarder->label, err.text);
}

static int listen_on_host(const struct port_route *route, struct error *err)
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
static int enter_network(struct error *err)
{
	AUTO_FD int network = helper_ipc_receive_fd(HELPER_SOCKET, err);
	if (network == -1)
		return -1;
	AUTO_FD int owner = ioctl(network, NS_GET_USERNS);
	if (owner < 0 || setns(owner, CLONE_NEWUSER) < 0 || setns(network, CLONE_NEWNET) < 0)
		return fail_errno(err, "cannot enter the sandbox's network");
	return helper_ipc_die_with_parent(HELPER_SOCKET, err);
}

void helper_run(struct error *err)
{
	struct forwarder forwarder = { 0 };
	if (helper_settings_receive(read_settings, &forwarder, NULL, err) < 0)
		return;
	struct relay relay = { "the port forwarder", .limit = relay_make_room(), connect_client, &forwarder };
	vec_each(route, &forwarder.routes) {
		vec_push(&relay.listeners, route->host_port ? listen_on_host(route, err) : HELPER_FD_ABSENT);
		if (*vec_last(&relay.listeners) == -1)
			return;
	}
	/* It confines itself while init still builds the sandbox, so that the command does not wait for that. */
	if ((forwarder.enters_network && enter_network(err) < 0) || helper_confine(FILTER_DIALER, err) < 0)
		return;
	for (size_t i = 0; i < relay.listeners.len; i++)
		if (!forwarder.routes.items[i].host_port &&
		    (relay.listeners.items[i] = helper_ipc_receive_fd(HELPER_SOCKET, err)) == -1)
			return;
	if (helper_ipc_ready(HELPER_SOCKET, err) == 0)
		relay_run(&relay, err);
}

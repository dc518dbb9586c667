#include "grants/desktop/dbus_address.h"
#include "grants/desktop/session.h"
#include "grants/grant.h"
#include "grants/net/abstract_socket.h"

/* The first socket that exists, as bus_list_sockets() spells it. */
static char *find_bus(struct error *err)
{
	AUTO(strv) sockets = { 0 };
	const char *addresses = getenv("DBUS_SESSION_BUS_ADDRESS");
	if (addresses && *addresses) {
		bus_list_sockets(addresses, &sockets);
	} else {
		char *usual = session_host_path("bus", err);
		if (!usual)
			return NULL;
		strv_take(&sockets, usual);
	}

	vec_each(socket, &sockets)
		if (**socket == '@' ? abstract_is_bound(*socket) : session_has_socket(*socket))
			return xstrdup(*socket);
	if (sockets.len)
		error_set(err,
			  "no session bus listens at %s; start agentwrap in your desktop session, or under "
			  "dbus-run-session",
			  sockets.items[0]);
	else
		error_set(err, "DBUS_SESSION_BUS_ADDRESS names no Unix socket; give a unix:path= or unix:abstract= "
			       "address");
	return NULL;
}

int grant_dbus(struct grant_context *context, struct error *err)
{
	struct origin origin = context->grants->dbus.origin;
	if (!context->grants->dbus.value)
		return 0;
	AUTO_FREE char *source = find_bus(err);
	if (!source)
		return session_unavailable(context, origin, err);

	AUTO_FREE char *place = bus_sandbox_path(context, origin);
	plan_note_grant(context->plan, "dbus", origin, "%s", source);
	if (*source != '@')
		return session_show_socket(context, source, place, origin, err);
	vec_push(&context->plan->helpers, abstract_helper(source, place, origin));
	return 0;
}

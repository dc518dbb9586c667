#include "grants/desktop/dbus.h"

#include "base/encoding.h"
#include "base/text.h"
#include "grants/desktop/session.h"
#include "plan/environment.h"

#define VARIABLE "DBUS_SESSION_BUS_ADDRESS"

/* NULL if an escape is broken, or stands for a NUL. */
static char *unescape(const char *prefix, const char *value)
{
	AUTO(buf) out = { 0 };
	buf_puts(&out, prefix);
	for (; *value; value++) {
		int byte = *value == '%' ? percent_decode(value) : (unsigned char)*value;
		if (byte <= 0)
			return NULL;
		buf_add(&out, &(char){ (char)byte }, 1);
		value += *value == '%' ? 2 : 0;
	}
	return buf_take(&out);
}

static char *socket_of(const char *settings)
{
	AUTO(strv) pairs = { 0 };
	strv_split(&pairs, settings, strlen(settings), ',');
	vec_each(pair, &pairs) {
		if (text_after(*pair, "abstract="))
			return unescape("@", text_after(*pair, "abstract="));
		AUTO_FREE char *path = text_after(*pair, "path=") ? unescape("", text_after(*pair, "path=")) : NULL;
		if (path && *path == '/')
			return take_ptr(&path);
	}
	return NULL;
}

void bus_list_sockets(const char *addresses, struct strv *sockets)
{
	AUTO(strv) list = { 0 };
	strv_split(&list, addresses, strlen(addresses), ';');
	vec_each(address, &list) {
		const char *settings = text_after(*address, "unix:");
		char *socket = settings ? socket_of(settings) : NULL;
		if (socket)
			strv_take(sockets, socket);
	}
}

char *bus_sandbox_path(struct grant_context *context, struct origin origin)
{
	char *place = session_sandbox_path(context, "bus", origin);
	AUTO_FREE char *address = xasprintf("unix:path=%s", place);
	plan_set_variable(context->plan, VARIABLE, address, origin.label);
	return place;
}

bool bus_is_planned(const struct plan *plan)
{
	return plan_variable(plan, VARIABLE) != NULL;
}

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
	return session_show_socket(context, source, place, origin, err);
}

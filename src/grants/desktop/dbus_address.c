#include "grants/desktop/dbus_address.h"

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

#include <sys/random.h>

#include "grants/desktop/session.h"
#include "grants/desktop/x11_displays.h"
#include "grants/grant.h"
#include "grants/net/abstract_socket.h"
#include "grants/net/ports.h"
#include "plan/environment.h"

#define AUTHORITY "/run/agentwrap/Xauthority"
#define VIRTUAL_SCREEN "1920x1080x24"

enum { COOKIE_SIZE = 16 };

static void plan_clients(struct grant_context *context, struct display_name name, struct bytes cookie)
{
	struct plan *plan = context->plan;
	struct origin origin = context->grants->x11.origin;
	AUTO(buf) authority = { 0 };
	if (cookie.len)
		display_write_authority(&authority, name.number, cookie);
	plan_add_file(plan, AUTHORITY, &authority, origin);
	plan_set_variable(plan, "XAUTHORITY", AUTHORITY, origin.label);

	AUTO(buf) spelled = { 0 };
	buf_printf(&spelled, "%s:%u", name.host ? name.host : "", name.number);
	if (name.screen)
		buf_printf(&spelled, ".%u", name.screen);
	plan_set_variable(plan, "DISPLAY", spelled.data, origin.label);

	/* With the host's value, Qt and Chromium would look for a Wayland compositor that is not there. */
	if (!context->grants->wayland.value)
		plan_set_variable(plan, "XDG_SESSION_TYPE", "x11", origin.label);
}

/* A built-in step stays even if the user mounts the host's /tmp, in which no socket of ours may be made. */
static struct origin built_in_origin(const struct grant_context *context)
{
	return (struct origin){ RANK_BUILT_IN, context->grants->x11.origin.label };
}

static char *plan_socket_directory(struct grant_context *context, unsigned number)
{
	plan_add(context->plan, STEP_TMPFS, DISPLAY_SOCKETS, NULL, built_in_origin(context))->mode = 01777;
	return display_socket(number);
}

static int plan_socket(struct grant_context *context, const char *socket, unsigned number, struct error *err)
{
	struct origin origin = built_in_origin(context);
	AUTO_FREE char *place = plan_socket_directory(context, number);
	if (*socket != '@')
		return session_show_socket(context, socket, place, origin, err);
	vec_push(&context->plan->helpers, abstract_helper(socket, place, origin));
	return 0;
}

static int grant_real(struct grant_context *context, struct error *err)
{
	struct origin origin = context->grants->x11.origin;
	AUTO(display) display = { 0 };
	if (display_find(&display, err) < 0)
		return session_unavailable(context, origin, err);

	struct display_name inside = display.name;
	bool own_network = context->facts->policy->network.value != NETWORK_HOST;
	if (display.socket) {
		/* A client tries the number's abstract socket first, and gives up when Landlock refuses it. */
		if (!own_network)
			inside.number = display_unused_number();
		if (plan_socket(context, display.socket, inside.number, err) < 0)
			return -1;
	} else if (own_network) {
		uint16_t port = (uint16_t)(DISPLAY_FIRST_PORT + inside.number);
		forward_plan(context->plan, (struct listener){ AF_INET, .port = port }, display.name.host, port,
			     origin);
		inside.host = "127.0.0.1";
	}
	plan_clients(context, inside, (struct bytes){ display.cookie.data, display.cookie.len });
	plan_note_grant(context->plan, "x11", origin, "your display %s:%u, with %s",
			display.name.host ? display.name.host : "", display.name.number,
			display.cookie.len ? "its cookie" : "no cookie");
	return 0;
}

static int grant_virtual(struct grant_context *context, struct error *err)
{
	struct service server = { .origin = context->grants->x11.origin };
	AUTO_FREE char *program =
		grant_find_program(context, "Xvfb", "xvfb (xorg-x11-server-Xvfb, xorg-server-xvfb)", err);
	if (!program)
		return fail_context(err, "%s", server.origin.label);
	char cookie[COOKIE_SIZE];
	if (getrandom(cookie, sizeof(cookie), 0) != sizeof(cookie))
		return fail_errno(err, "%s: cannot make a cookie", server.origin.label);

	struct display_name name = { .number = display_unused_number() };
	free(plan_socket_directory(context, name.number));
	plan_clients(context, name, (struct bytes){ cookie, sizeof(cookie) });

	/* "local" is the abstract socket, which would lie in the host's network if that is shared. */
	AUTO_FREE char *number = xasprintf(":%u", name.number);
	strv_add_all(&server.argv, ARGV(program, number, "-auth", AUTHORITY, "-nolisten", "tcp", "-nolisten",
					"local", "-noreset", "-screen", "0", VIRTUAL_SCREEN, "-displayfd", "1"));
	vec_push(&context->plan->services, server);
	plan_note_grant(context->plan, "x11", server.origin, "a private display %s, by %s", number, program);
	return 0;
}

int grant_x11(struct grant_context *context, struct error *err)
{
	int kind = context->grants->x11.value;
	return kind == X11_REAL ? grant_real(context, err) : kind == X11_VIRTUAL ? grant_virtual(context, err) : 0;
}

#include <sys/random.h>

#include "grants/desktop/desktop.h"
#include "grants/desktop/session.h"
#include "grants/desktop/x11_displays.h"
#include "grants/net/abstract_socket.h"
#include "grants/net/forward.h"
#include "plan/environment.h"

#define AUTHORITY "/run/agentwrap/Xauthority"
#define VIRTUAL_SCREEN "1920x1080x24"

enum { COOKIE_SIZE = 16 };

static void plan_clients(struct granting *granting, struct display_name name, struct bytes cookie)
{
	struct plan *plan = granting->plan;
	struct origin origin = granting->grants->x11.origin;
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

	/* By this Qt and Chromium would look for a compositor that is not there. */
	if (!granting->grants->wayland.value)
		plan_set_variable(plan, "XDG_SESSION_TYPE", "x11", origin.label);
}

/* What is built in stays even if the user mounts the host's /tmp, where no socket of ours may land. */
static struct origin lasting_origin(const struct granting *granting)
{
	return (struct origin){ RANK_BUILT_IN, granting->grants->x11.origin.label };
}

static char *socket_place(struct granting *granting, unsigned number)
{
	plan_add(granting->plan, STEP_TMPFS, DISPLAY_SOCKETS, NULL, lasting_origin(granting))->mode = 01777;
	return display_socket(number);
}

static int plan_socket(struct granting *granting, const char *socket, unsigned number, struct error *err)
{
	struct origin origin = lasting_origin(granting);
	AUTO_FREE char *place = socket_place(granting, number);
	if (*socket != '@')
		return session_show_socket(granting, socket, place, origin, err);
	vec_push(&granting->plan->helpers, abstract_helper(socket, place, origin));
	return 0;
}

static int grant_real(struct granting *granting, struct error *err)
{
	struct origin origin = granting->grants->x11.origin;
	AUTO(display) display = { 0 };
	if (display_find(&display, err) < 0)
		return session_lacks(granting, origin, err);

	struct display_name inside = display.name;
	bool own_network = granting->facts->policy->network.value != NETWORK_HOST;
	if (display.socket) {
		/* A client tries the number's abstract socket first, and gives up when Landlock refuses it. */
		if (!own_network)
			inside.number = display_unused_number();
		if (plan_socket(granting, display.socket, inside.number, err) < 0)
			return -1;
	} else if (own_network) {
		uint16_t port = (uint16_t)(DISPLAY_FIRST_PORT + inside.number);
		forward_plan(granting->plan, (struct listener){ AF_INET, .port = port }, display.name.host, port,
			     origin);
		inside.host = "127.0.0.1";
	}
	plan_clients(granting, inside, (struct bytes){ display.cookie.data, display.cookie.len });
	plan_note_grant(granting->plan, "x11", origin, "your display %s:%u, with %s",
			display.name.host ? display.name.host : "", display.name.number,
			display.cookie.len ? "its cookie" : "no cookie");
	return 0;
}

static int grant_virtual(struct granting *granting, struct error *err)
{
	struct service server = { .origin = granting->grants->x11.origin };
	AUTO_FREE char *program =
		grant_find_program(granting, "Xvfb", "xvfb (xorg-x11-server-Xvfb, xorg-server-xvfb)", err);
	if (!program)
		return fail_context(err, "%s", server.origin.label);
	char cookie[COOKIE_SIZE];
	if (getrandom(cookie, sizeof(cookie), 0) != sizeof(cookie))
		return fail_errno(err, "%s: cannot make a cookie", server.origin.label);

	struct display_name name = { .number = display_unused_number() };
	free(socket_place(granting, name.number));
	plan_clients(granting, name, (struct bytes){ cookie, sizeof(cookie) });

	/* "local" is the abstract socket, which would lie in the host's network if that is shared. */
	AUTO_FREE char *number = xasprintf(":%u", name.number);
	strv_add_all(&server.argv, ARGV(program, number, "-auth", AUTHORITY, "-nolisten", "tcp", "-nolisten",
					"local", "-noreset", "-screen", "0", VIRTUAL_SCREEN, "-displayfd", "1"));
	vec_push(&granting->plan->services, server);
	plan_note_grant(granting->plan, "x11", server.origin, "a private display %s, by %s", number, program);
	return 0;
}

int grant_x11(struct granting *granting, struct error *err)
{
	int kind = granting->grants->x11.value;
	return kind == X11_REAL      ? grant_real(granting, err)
	       : kind == X11_VIRTUAL ? grant_virtual(granting, err)
				     : 0;
}

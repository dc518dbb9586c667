/* --allow-x11: the host's display, or a virtual one. */
#include <errno.h>
#include <sys/random.h>
#include <sys/utsname.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "grants/desktop/session.h"
#include "grants/desktop/xauthority.h"
#include "grants/net/connect.h"
#include "grants/net/ports.h"
#include "plan/environment.h"

#define DISPLAY_SOCKETS "/tmp/.X11-unix"
#define AUTHORITY "/run/agentwrap/Xauthority"
#define VIRTUAL_SCREEN "1920x1080x24"

enum { COOKIE_SIZE = 16 };

/* The host's display, which DISPLAY names. */
struct display {
	struct display_name name;
	char *socket; /* a path, or "@" and an abstract name; NULL over TCP */
	struct buf cookie;
};

/* Far above those that display managers, sshd and xvfb-run hand out, so that a later server does not take it. */
enum { FIRST_PRIVATE_NUMBER = 700 };

static char *display_socket(unsigned number)
{
	return xasprintf(DISPLAY_SOCKETS "/X%u", number);
}

static char *find_socket(unsigned number)
{
	AUTO_FREE char *path = display_socket(number);
	if (session_has_socket(path))
		return take_ptr(&path);
	AUTO_FREE char *abstract = xasprintf("@%s", path);
	return abstract_is_bound(abstract) ? take_ptr(&abstract) : NULL;
}

/* A number that no server on the host has. */
static unsigned display_unused_number(void)
{
	for (unsigned number = FIRST_PRIVATE_NUMBER;; number++) {
		AUTO_FREE char *socket = find_socket(number);
		if (!socket)
			return number;
	}
}

static struct xauth_key local_key(struct utsname *machine, unsigned number)
{
	if (uname(machine) < 0)
		*machine->nodename = '\0';
	return (struct xauth_key){ XAUTH_LOCAL, { machine->nodename, strlen(machine->nodename) }, number };
}

/* Clients file the loopback under the machine's name, as they do a Unix socket. */
static struct xauth_key remote_key(const struct in6_addr *address, struct xauth_key local)
{
	const uint32_t *four = &address->s6_addr32[3];
	bool is_four = IN6_IS_ADDR_V4MAPPED(address);
	if (is_four ? *four == htonl(INADDR_LOOPBACK) : IN6_IS_ADDR_LOOPBACK(address))
		return local;
	return is_four ? (struct xauth_key){ XAUTH_INTERNET, { four, sizeof(*four) }, local.number }
		       : (struct xauth_key){ XAUTH_INTERNET6, { address, sizeof(*address) }, local.number };
}

static int read_authority(struct buf *file, struct error *err)
{
	const char *named = getenv("XAUTHORITY");
	const char *home = getenv("HOME");
	AUTO_FREE char *path = named ? xstrdup(named) : path_join(home ? home : "/", ".Xauthority");
	if (file_read(AT_FDCWD, path, SMALL_FILE_LIMIT, file) == 0 || errno == ENOENT)
		return 0;
	error_set_errno(err, "cannot read the display's cookie in %s", path);
	return fail_advice(err, "correct XAUTHORITY");
}

static int find_cookie(struct display *display, struct error *err)
{
	AUTO(buf) text = { 0 };
	AUTO(addresses) addresses = { 0 };
	if (read_authority(&text, err) < 0)
		return -1;
	if (!display->name.host)
		vec_push(&addresses, in6addr_loopback);
	else if (dial_lookup(display->name.host, &addresses, err) < 0)
		return fail_advice(err, "correct DISPLAY");

	struct utsname machine;
	struct xauth_key local = local_key(&machine, display->name.number);
	struct bytes cookie = { "", 0 };
	vec_each(address, &addresses)
		if (!cookie.len)
			cookie =
				xauth_find((struct bytes){ buf_text(&text), text.len }, remote_key(address, local));
	buf_add(&display->cookie, cookie.data, cookie.len);
	return 0;
}

/* The cookie stays empty if the user has none for it; the server may not ask for one. */
static int display_find(struct display *display, struct error *err)
{
	const char *name = getenv("DISPLAY");
	if (!name || !*name)
		return fail(err, "DISPLAY is not set; for a private display, use --allow-x11=virtual");
	if (!display_name_parse(&display->name, name))
		return fail(err, "DISPLAY=%s names no display; write it as [HOST]:NUMBER", name);
	if (!display->name.host && !(display->socket = find_socket(display->name.number)))
		return fail(err, "no X server listens at DISPLAY=%s; correct it, or use --allow-x11=virtual", name);
	return find_cookie(display, err);
}

static void display_free(struct display *display)
{
	display_name_free(&display->name);
	free(display->socket);
	buf_free(&display->cookie);
}

/* Files the cookie for this number on whatever host, and on this one, since some libraries know no wild card. */
static void display_write_authority(struct buf *file, unsigned number, struct bytes cookie)
{
	struct utsname machine;
	xauth_add(file, local_key(&machine, number), cookie);
	xauth_add(file, (struct xauth_key){ XAUTH_WILD, { "", 0 }, number }, cookie);
}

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
		AUTO_FREE char *place = plan_socket_directory(context, inside.number);
		if (session_show_socket(context, display.socket, place, built_in_origin(context), err) < 0)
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

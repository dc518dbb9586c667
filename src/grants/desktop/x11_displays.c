#include "grants/desktop/x11_displays.h"

#include <errno.h>
#include <sys/utsname.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "grants/desktop/session.h"
#include "grants/net/abstract_socket.h"
#include "grants/net/connect.h"

/* Far above those that display managers, sshd and xvfb-run hand out, so that a later server does not take it. */
enum { FIRST_PRIVATE_NUMBER = 700 };

char *display_socket(unsigned number)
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

unsigned display_unused_number(void)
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

int display_find(struct display *display, struct error *err)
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

void display_free(struct display *display)
{
	display_name_free(&display->name);
	free(display->socket);
	buf_free(&display->cookie);
}

/* Some libraries know no wild card. */
void display_write_authority(struct buf *file, unsigned number, struct bytes cookie)
{
	struct utsname machine;
	xauth_add(file, local_key(&machine, number), cookie);
	xauth_add(file, (struct xauth_key){ XAUTH_WILD, { "", 0 }, number }, cookie);
}

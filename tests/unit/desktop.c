#include "grants/desktop/dbus.h"
#include "grants/desktop/xauthority.h"
#include "grants/net/nat.h"
#include "unit.h"

static const struct {
	const char *text;
	const char *host;
	unsigned number;
	unsigned screen;
} displays[] = {
	{ ":0", NULL, 0, 0 },
	{ "unix:12.1", NULL, 12, 1 },
	{ "unix/box:3", NULL, 3, 0 },
	{ "localhost:10.0", "localhost", 10, 0 },
	{ "tcp/:1", "localhost", 1, 0 },
	{ "inet/192.0.2.1:59535", "192.0.2.1", 59535, 0 },
	{ "[::1]:2", "::1", 2, 0 },
	{ "::1:2", "::1", 2, 0 },
};

TEST_EACH(a_display_name_is_taken_apart, displays)
{
	AUTO(display_name) name = { 0 };
	ck_assert(display_name_parse(&name, displays[row].text));
	ck_assert_pstr_eq(name.host, displays[row].host);
	ck_assert_uint_eq(name.number, displays[row].number);
	ck_assert_uint_eq(name.screen, displays[row].screen);
}

static const char *const non_displays[] = {
	"",    "0",      ":",           ":x",      ":-1",           ": 1",      ":1.",
	":1x", ":59536", ":4294967297", ":0/../x", "/tmp/socket:0", "dnet/a:0",
};

TEST_EACH(other_text_names_no_display, non_displays)
{
	AUTO(display_name) name = { 0 };
	ck_assert(!display_name_parse(&name, non_displays[row]));
}

static char *cookie_for(const char *file, size_t len, const char *machine, unsigned number)
{
	struct xauth_key key = { XAUTH_LOCAL, { machine, strlen(machine) }, number };
	struct bytes cookie = xauth_find((struct bytes){ file, len }, key);
	return xstrndup(cookie.data, cookie.len);
}

TEST(a_cookie_is_picked_by_host_and_number)
{
	AUTO(buf) file = { 0 };
	xauth_add(&file, (struct xauth_key){ XAUTH_INTERNET, { "here", 4 }, 1 }, (struct bytes){ "remote", 6 });
	xauth_add(&file, (struct xauth_key){ XAUTH_LOCAL, { "here", 4 }, 10 }, (struct bytes){ "ten", 3 });
	xauth_add(&file, (struct xauth_key){ XAUTH_LOCAL, { "here", 4 }, 1 }, (struct bytes){ "one", 3 });
	xauth_add(&file, (struct xauth_key){ XAUTH_WILD, { "", 0 }, 1 }, (struct bytes){ "wild", 4 });
	assert_made(cookie_for(file.data, file.len, "here", 1), "one");
	assert_made(cookie_for(file.data, file.len, "here", 10), "ten");
	assert_made(cookie_for(file.data, file.len, "there", 1), "wild");
	assert_made(cookie_for(file.data, file.len, "there", 10), "");
}

/* GDM writes its entries without a number. */
TEST(an_entry_counts_only_when_it_is_whole_and_of_the_right_method)
{
	static const char file[] = "\1\0\0\4here\0\0\0\23XDM-AUTHORIZATION-1\0\3xdm"
				   "\1\0\0\4here\0\0\0\22MIT-MAGIC-COOKIE-1\0\3mit";
	assert_made(cookie_for(file, sizeof(file) - 1, "here", 7), "mit");
	for (size_t len = 0; len < sizeof(file) - 1; len++)
		assert_made(cookie_for(file, len, "here", 7), "");
}

static const char *const buses[][2] = {
	{ "unix:path=/run/bus", "/run/bus|" },
	{ "unix:guid=1,abstract=/tmp/a%2cb;tcp:host=x,path=/no;unix:path=%2fb%20c,guid=2", "@/tmp/a,b|/b c|" },
	{ "unix:path=relative;unix:path=@name;unix:tmpdir=/tmp;autolaunch:;;unix:", "" },
	{ "unix:path=/a%;unix:path=/a%2;unix:path=/a%zz;unix:abstract=a%00b", "" },
};

TEST_EACH(a_bus_address_yields_its_unix_sockets, buses)
{
	AUTO(strv) sockets = { 0 };
	bus_list_sockets(buses[row][0], &sockets);
	assert_made(joined(&sockets), buses[row][1]);
}

static const struct {
	const char *host;
	const char *kept;
	bool usable;
} resolvers[] = {
	{ "", "", true },
	{ "# a: b\nnameserver 127.0.0.53 # c: d\nsearch a b\nsearching\noptions\tedns0",
	  "search a b\noptions\tedns0\n", true },
	{ "nameserver fe80::1%eth0\ndomain a\n#nameserver 192.0.2.1\n", "domain a\n", false },
	{ "nameserver ::1\nnameserver 192.0.2.1\n", "", true },
};

TEST_EACH(the_resolver_keeps_all_but_the_servers, resolvers)
{
	AUTO(buf) file = { 0 };
	ck_assert(resolver_rewrite(resolvers[row].host, "10.0.2.3", &file) == resolvers[row].usable);
	assert_made(xasprintf("nameserver 10.0.2.3\n%s", resolvers[row].kept), file.data);
}

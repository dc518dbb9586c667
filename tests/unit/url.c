#include "base/url.h"

#include "unit.h"

static const struct {
	enum url_form form;
	const char *text;
	const char *parts; /* scheme, login, host, port and rest; "-" for NULL */
} urls[] = {
	{ URL_FULL, "HTTPS://me:pw@a.org:8443/v1?q#f", "HTTPS|me:pw|a.org|8443|/v1?q#f" },
	{ URL_FULL, "http://a.org", "http|-|a.org|-|" },
	{ URL_FULL, "http://a.org:", "http|-|a.org||" },
	{ URL_FULL, "http://a@b@c.org?q", "http|a@b|c.org|-|?q" },
	{ URL_FULL, "http://a.org/@b.org", "http|-|a.org|-|/@b.org" },
	{ URL_FULL, "http://a.org#@b.org", "http|-|a.org|-|#@b.org" },
	{ URL_FULL, "http://[::1]:80/", "http|-|[::1]|80|/" },
	{ URL_FULL, "http://::1/", "http|-||:1|/" },
	{ URL_FULL, "/path", "-|-||-|/path" },
	{ URL_FULL, "", "-|-||-|" },
	{ URL_PROXY, "http://me:a/b#c@d@proxy:3128/", "http|me:a/b#c@d|proxy|3128|/" },
	{ URL_PROXY, "proxy:8", "-|-|proxy|8|" },
	{ URL_AUTHORITY, "me@corp@gate:22", "-|me@corp|gate|22|" },
	{ URL_AUTHORITY, "2001:db8::1:80", "-|-|2001:db8::1:80|-|" },
	{ URL_AUTHORITY, "[2001:db8::1]:80", "-|-|[2001:db8::1]|80|" },
	{ URL_AUTHORITY, "[::1]", "-|-|[::1]|-|" },
	{ URL_AUTHORITY, "[::1]x", "-|-|[|:1]x|" },
	{ URL_AUTHORITY, "[", "-|-|[|-|" },
	{ URL_AUTHORITY, "a.org:80:90", "-|-|a.org|80:90|" },
	{ URL_AUTHORITY, "http://a.org", "-|-|http|//a.org|" },
};

static const char *shown(const char *part)
{
	return part ? part : "-";
}

TEST_EACH(a_url_is_split_into_its_parts, urls)
{
	AUTO(url) url = url_parse(urls[row].text, urls[row].form);
	assert_made(xasprintf("%s|%s|%s%s%s|%s|%s", shown(url.scheme), shown(url.login), url.bracketed ? "[" : "",
			      url.host, url.bracketed ? "]" : "", shown(url.port), url.rest),
		    urls[row].parts);
}

static const struct {
	const char *text;
	int number;
} ports[] = {
	{ "0", 0 },    { "080", 80 }, { "65535", 65535 }, { "65536", -1 }, { "18446744073709551696", -1 },
	{ "+80", -1 }, { " 80", -1 }, { "80x", -1 },      { "", -1 },
};

TEST_EACH(a_port_is_digits_alone, ports)
{
	ck_assert_int_eq(url_port_number(ports[row].text), ports[row].number);
}

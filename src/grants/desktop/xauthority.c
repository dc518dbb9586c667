#include "grants/desktop/xauthority.h"

#include <ctype.h>

#include "base/strv.h"
#include "base/text.h"
#include "grants/ssh/wire.h"

#define METHOD "MIT-MAGIC-COOKIE-1"

/* Returns what follows the number, or NULL. */
static const char *read_number(const char *text, unsigned *number)
{
	char *end;
	unsigned long value = strtoul(text, &end, 10);
	*number = (unsigned)value;
	return isdigit((unsigned char)*text) && value <= UINT16_MAX - DISPLAY_FIRST_PORT ? end : NULL;
}

bool display_name_parse(struct display_name *name, const char *text)
{
	const char *colon = strrchr(text, ':');
	const char *rest = colon ? read_number(colon + 1, &name->number) : NULL;
	if (rest && *rest == '.')
		rest = read_number(rest + 1, &name->screen);
	if (!rest || *rest)
		return false;

	AUTO_FREE char *protocol = xstrndup(text, (size_t)(colon - text));
	char *slash = strchr(protocol, '/');
	const char *host = slash ? slash + 1 : protocol;
	if (slash)
		*slash = '\0';
	if (streq(protocol, "unix") || (!slash && !*host))
		return true;
	if (slash && text_index(ARGV("tcp", "inet", "inet6"), protocol) < 0)
		return false;
	if (*host == '[' && text_ends_with(host, "]"))
		name->host = xstrndup(host + 1, strlen(host) - 2);
	else
		name->host = xstrdup(*host ? host : "localhost");
	return true;
}

void display_name_free(struct display_name *name)
{
	free(name->host);
}

/* An entry is a 16-bit family and these, each after its 16-bit length. Numbers are big-endian, as in SSH. */
enum { ADDRESS, NUMBER, NAME, DATA, FIELD_COUNT };

static struct bytes bytes_of(const char *text)
{
	return (struct bytes){ text, strlen(text) };
}

struct bytes xauth_find(struct bytes file, struct xauth_key key)
{
	AUTO_FREE char *number = xasprintf("%u", key.number);
	struct wire address = { key.address.data, key.address.len };
	for (struct wire rest = { file.data, file.len };;) {
		struct wire fields[FIELD_COUNT];
		uint64_t family = wire_number(&rest, 2);
		for (size_t i = 0; i < FIELD_COUNT; i++)
			fields[i] = wire_bytes(&rest, (size_t)wire_number(&rest, 2));
		if (rest.broken)
			return bytes_of("");
		bool for_host =
			family == XAUTH_WILD || (family == key.family && wire_equal(fields[ADDRESS], address));
		bool for_number = !fields[NUMBER].len || wire_is(fields[NUMBER], number);
		if (for_host && for_number && wire_is(fields[NAME], METHOD))
			return (struct bytes){ fields[DATA].data, fields[DATA].len };
	}
}

void xauth_add(struct buf *file, struct xauth_key key, struct bytes cookie)
{
	AUTO_FREE char *number = xasprintf("%u", key.number);
	struct bytes fields[FIELD_COUNT] = { key.address, bytes_of(number), bytes_of(METHOD), cookie };
	wire_put_number(file, key.family, 2);
	for (size_t i = 0; i < FIELD_COUNT; i++) {
		wire_put_number(file, fields[i].len, 2);
		buf_add(file, fields[i].data, fields[i].len);
	}
}

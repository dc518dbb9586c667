#include "grants/desktop/xauthority.h"

#include <ctype.h>

#include "base/strv.h"
#include "base/text.h"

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

/* An entry is a 16-bit family and these, each after its 16-bit length. Numbers are big-endian. */
enum { ADDRESS, NUMBER, NAME, DATA, FIELD_COUNT };

static struct bytes bytes_of(const char *text)
{
	return (struct bytes){ text, strlen(text) };
}

static bool are_equal(struct bytes a, struct bytes b)
{
	return a.len == b.len && memcmp(a.data, b.data, a.len) == 0;
}

static bool take(struct bytes *file, size_t len, struct bytes *taken)
{
	if (len > file->len)
		return false;
	*taken = (struct bytes){ file->data, len };
	*file = (struct bytes){ (const char *)file->data + len, file->len - len };
	return true;
}

static bool take_short(struct bytes *file, size_t *value)
{
	struct bytes pair;
	if (!take(file, 2, &pair))
		return false;
	const unsigned char *at = pair.data;
	*value = (size_t)at[0] << 8 | at[1];
	return true;
}

static bool take_entry(struct bytes *file, size_t *family, struct bytes fields[FIELD_COUNT])
{
	if (!take_short(file, family))
		return false;
	for (size_t i = 0, len; i < FIELD_COUNT; i++)
		if (!take_short(file, &len) || !take(file, len, &fields[i]))
			return false;
	return true;
}

struct bytes xauth_find(struct bytes file, struct xauth_key key)
{
	AUTO_FREE char *number = xasprintf("%u", key.number);
	struct bytes fields[FIELD_COUNT];
	for (size_t family; take_entry(&file, &family, fields);) {
		bool for_host =
			family == XAUTH_WILD || (family == key.family && are_equal(fields[ADDRESS], key.address));
		bool for_number = !fields[NUMBER].len || are_equal(fields[NUMBER], bytes_of(number));
		if (for_host && for_number && are_equal(fields[NAME], bytes_of(METHOD)))
			return fields[DATA];
	}
	return bytes_of("");
}

static void add_short(struct buf *file, size_t value)
{
	buf_add(file, (unsigned char[]){ (unsigned char)(value >> 8), (unsigned char)value }, 2);
}

void xauth_add(struct buf *file, struct xauth_key key, struct bytes cookie)
{
	AUTO_FREE char *number = xasprintf("%u", key.number);
	struct bytes fields[FIELD_COUNT] = { key.address, bytes_of(number), bytes_of(METHOD), cookie };
	add_short(file, key.family);
	for (size_t i = 0; i < FIELD_COUNT; i++) {
		add_short(file, fields[i].len);
		buf_add(file, fields[i].data, fields[i].len);
	}
}

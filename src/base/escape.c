#include "base/escape.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>

#include "base/text.h"

static size_t utf8_length(unsigned char lead)
{
	return lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
}

/* The length of the character at text, or 0 if it is not well formed. */
static size_t utf8_decode(const char *text, size_t available, uint32_t *code)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	unsigned char lead = (unsigned char)text[0];
	*code = lead;
	if (lead < 0x80)
		return 1;

	size_t len = utf8_length(lead);
	if (lead < 0xc0 || lead > 0xf4 || len > available)
		return 0;
	*code &= 0xffU >> (len + 1);
	for (size_t i = 1; i < len; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (text[i] & 0x3f);
	}
	bool surrogate = *code >= 0xd800 && *code <= 0xdfff;
	return *code < smallest[len] || *code > 0x10ffff || surrogate ? 0 : len;
}

static bool is_deceptive(uint32_t code)
{
	static const uint32_t ranges[][2] = {
		{ 0x00, 0x1f },     { 0x7f, 0xa0 },     { 0xad, 0xad },
		{ 0x61c, 0x61c },   { 0x200b, 0x200f }, { 0x2028, 0x202e },
		{ 0x2060, 0x206f }, { 0xfeff, 0xfeff }, { 0xe0000, 0xe007f },
	};
	for (size_t i = 0; i < ARRAY_LEN(ranges) && code >= ranges[i][0]; i++)
		if (code <= ranges[i][1])
			return true;
	return false;
}

static void add_escaped_byte(struct buf *out, char byte)
{
	static const char named[] = "\a\b\t\n\v\f\r\"\\";
	const char *found = byte ? strchr(named, byte) : NULL;
	if (found)
		buf_printf(out, "\\%c", "abtnvfr\"\\"[found - named]);
	else
		buf_printf(out, "\\%03o", (unsigned char)byte);
}

/* Each character in inverted gets the opposite of its usual treatment. */
static void escape(const char *data, size_t len, const char *inverted, struct buf *out)
{
	for (size_t at = 0; at < len;) {
		uint32_t code;
		size_t size = utf8_decode(data + at, len - at, &code);
		bool invert = data[at] && strchr(inverted, data[at]);
		if (size && is_deceptive(code) == invert) {
			buf_add(out, data + at, size);
			at += size;
		} else {
			add_escaped_byte(out, data[at++]);
		}
	}
}

char *escape_text(const char *text)
{
	struct buf out = { 0 };
	escape(text, strlen(text), "", &out);
	return buf_take(&out);
}

void escape_lines(const char *data, size_t len, struct buf *out)
{
	escape(data, len, "\t\n", out);
}

char *escape_path(const char *path)
{
	AUTO(buf) out = { 0 };
	escape(path, strlen(path), "\"\\", &out);
	return streq(buf_text(&out), path) ? buf_take(&out) : xasprintf("\"%s\"", out.data);
}

char *escape_shell(const char *text)
{
	static const char plain[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-+=./:,@%";
	if (*text && !text[strspn(text, plain)])
		return xstrdup(text);

	struct buf out = { 0 };
	buf_puts(&out, "'");
	for (; *text; text++)
		buf_add(&out, *text == '\'' ? "'\\''" : text, *text == '\'' ? 4 : 1);
	buf_puts(&out, "'");
	return buf_take(&out);
}

void utf8_repair_bytes(const char *data, size_t len, struct buf *out)
{
	size_t start = 0;
	for (size_t at = 0, size; at < len; at += size) {
		uint32_t code;
		if ((size = utf8_decode(data + at, len - at, &code)))
			continue;
		buf_add(out, data + start, at - start);
		buf_puts(out, "\xef\xbf\xbd");
		start = at + (size = 1);
	}
	buf_add(out, data + start, len - start);
}

char *utf8_repair(const char *text)
{
	struct buf out = { 0 };
	utf8_repair_bytes(text, strlen(text), &out);
	return buf_take(&out);
}

size_t utf8_whole_length(const char *data, size_t len)
{
	for (size_t back = 1; back <= 3 && back <= len; back++) {
		unsigned char byte = (unsigned char)data[len - back];
		if ((byte & 0xc0) != 0x80)
			return byte >= 0xc0 && utf8_length(byte) > back ? len - back : len;
	}
	return len;
}

static const char base64_digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

char *base64_encode(const char *data, size_t len)
{
	char *text = xcalloc((len + 2) / 3 * 4 + 1, 1);
	char *end = text;
	for (size_t at = 0; at < len; at += 3) {
		uint32_t group = 0;
		for (size_t i = 0; i < 3; i++)
			group = group << 8 | (at + i < len ? (unsigned char)data[at + i] : 0);
		for (size_t i = 0; i < 4; i++)
			*end++ = *(at + i <= len ? &base64_digits[group >> (18 - 6 * i) & 63] : "=");
	}
	return text;
}

bool base64_decode(const char *text, struct buf *out)
{
	uint32_t group = 0;
	int bits = 0;
	for (; *text && *text != '='; text++) {
		const char *digit = strchr(base64_digits, *text);
		if (isspace((unsigned char)*text))
			continue;
		if (!digit)
			return false;
		group = group << 6 | (uint32_t)(digit - base64_digits);
		if ((bits += 6) >= 8)
			buf_add(out, &(char){ (char)(group >> (bits -= 8)) }, 1);
	}
	return bits < 6 && !text[strspn(text, "= \t\r\n")];
}

int percent_decode(const char *text)
{
	if (*text != '%' || !isxdigit((unsigned char)text[1]) || !isxdigit((unsigned char)text[2]))
		return -1;
	return (int)strtol((char[]){ text[1], text[2], '\0' }, NULL, 16);
}

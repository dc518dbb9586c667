#include "base/escape.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>

#include "base/text.h"

/* The length of the character at text, or 0 if it is not well formed. */
static size_t utf8_decode(const char *text, size_t available, uint32_t *code)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	unsigned char lead = (unsigned char)text[0];
	*code = lead;
	if (lead < 0x80)
		return 1;

	size_t len = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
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

char *utf8_repair(const char *text)
{
	struct buf out = { 0 };
	for (size_t at = 0, len = strlen(text); at < len;) {
		uint32_t code;
		size_t size = utf8_decode(text + at, len - at, &code);
		buf_add(&out, size ? text + at : "\xef\xbf\xbd", size ? size : 3);
		at += size ? size : 1;
	}
	return buf_take(&out);
}

char *base64_encode(const char *text)
{
	static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	struct buf out = { 0 };
	for (size_t at = 0, len = strlen(text); at < len; at += 3) {
		uint32_t group = 0;
		for (size_t i = 0; i < 3; i++)
			group = group << 8 | (at + i < len ? (unsigned char)text[at + i] : 0);
		for (size_t i = 0; i < 4; i++)
			buf_add(&out, at + i <= len ? &digits[group >> (18 - 6 * i) & 63] : "=", 1);
	}
	return buf_take(&out);
}

int percent_decode(const char *text)
{
	if (*text != '%' || !isxdigit((unsigned char)text[1]) || !isxdigit((unsigned char)text[2]))
		return -1;
	return (int)strtol((char[]){ text[1], text[2], '\0' }, NULL, 16);
}

#include "base/escape.h"

#include "base/text.h"
#include "base/utf8.h"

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

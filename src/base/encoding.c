#include "base/encoding.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>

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

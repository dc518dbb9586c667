#include "cmd/ui/binary_patch.h"

#include <inttypes.h>
#include <stdbool.h>
#include <string.h>

/* A block is short enough that the Adler-32 sums cannot overflow before they are reduced. */
enum { BLOCK_BYTES = 4096, ADLER_MODULUS = 65521 };

static void print_line(struct binary_patch *literal)
{
	static const char lengths[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
	static const char digits[] =
		"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
	char text[1 + LITERAL_LINE_BYTES / 4 * 5 + 1];
	size_t len = 0;
	text[len++] = lengths[literal->len - 1];
	for (size_t at = 0; at < literal->len; at += 4, len += 5) {
		uint32_t group = 0;
		for (size_t i = at; i < at + 4; i++)
			group = group << 8 | (i < literal->len ? literal->line[i] : 0);
		for (size_t i = 5; i-- > 0; group /= 85)
			text[len + i] = digits[group % 85];
	}
	text[len++] = '\n';
	fwrite(text, 1, len, literal->out);
	literal->len = 0;
}

static void put(struct binary_patch *literal, const unsigned char *bytes, size_t len)
{
	while (len) {
		size_t room = LITERAL_LINE_BYTES - literal->len;
		size_t part = len < room ? len : room;
		memcpy(literal->line + literal->len, bytes, part);
		literal->len += part;
		bytes += part;
		len -= part;
		if (literal->len == LITERAL_LINE_BYTES)
			print_line(literal);
	}
}

static void put_block_head(struct binary_patch *literal, size_t len, bool last)
{
	unsigned char head[] = { last, len & 0xff, len >> 8 & 0xff, ~len & 0xff, ~len >> 8 & 0xff };
	put(literal, head, sizeof(head));
}

void binary_patch_begin(struct binary_patch *literal, FILE *out, int64_t size)
{
	static const unsigned char zlib_head[] = { 0x78, 0x01 };
	*literal = (struct binary_patch){ .out = out, .low = 1 };
	fprintf(out, "literal %" PRId64 "\n", size);
	put(literal, zlib_head, sizeof(zlib_head));
}

void binary_patch_add(struct binary_patch *literal, const void *data, size_t len)
{
	for (const unsigned char *bytes = data; len;) {
		size_t part = len < BLOCK_BYTES ? len : BLOCK_BYTES;
		put_block_head(literal, part, false);
		put(literal, bytes, part);
		for (len -= part; part; part--) {
			literal->low += *bytes++;
			literal->high += literal->low;
		}
		literal->low %= ADLER_MODULUS;
		literal->high %= ADLER_MODULUS;
	}
}

void binary_patch_end(struct binary_patch *literal)
{
	unsigned char sum[] = { literal->high >> 8 & 0xff, literal->high & 0xff, literal->low >> 8 & 0xff,
				literal->low & 0xff };
	put_block_head(literal, 0, true);
	put(literal, sum, sizeof(sum));
	if (literal->len)
		print_line(literal);
	fputc('\n', literal->out);
}

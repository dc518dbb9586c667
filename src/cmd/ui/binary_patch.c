#include "cmd/ui/binary_patch.h"

#include <inttypes.h>

#include "plan/host/shared_library.h"

static void print_line(const unsigned char *bytes, size_t count, FILE *out)
{
	static const char lengths[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
	static const char digits[] =
		"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
	char text[1 + BINARY_PATCH_LINE_BYTES / 4 * 5 + 1];
	size_t len = 0;
	text[len++] = lengths[count - 1];
	for (size_t at = 0; at < count; at += 4, len += 5) {
		uint32_t group = 0;
		for (size_t i = at; i < at + 4; i++)
			group = group << 8 | (i < count ? bytes[i] : 0);
		for (size_t i = 5; i-- > 0; group /= 85)
			text[len + i] = digits[group % 85];
	}
	text[len++] = '\n';
	fwrite(text, 1, len, out);
}

/* Compresses all pending input, and prints each line that this fills. zlib stops only for lack of input or room. */
static void compress_input(struct binary_patch *patch, int flush)
{
	typeof(&deflate) run_deflate = LOOK_UP(patch->zlib, deflate);
	do {
		if (!patch->stream.avail_out) {
			print_line(patch->line, sizeof(patch->line), patch->out);
			patch->stream.next_out = patch->line;
			patch->stream.avail_out = sizeof(patch->line);
		}
	} while (run_deflate(&patch->stream, flush) == Z_OK && !patch->stream.avail_out);
}

int binary_patch_begin(struct binary_patch *patch, FILE *out, int64_t size, struct error *err)
{
	*patch = (struct binary_patch){ out, shared_library_load("libz.so.1", "zlib", err),
					.stream = { .next_out = patch->line, .avail_out = sizeof(patch->line) } };
	if (!patch->zlib)
		return -1;
	/* Git uses this level too. */
	if (LOOK_UP(patch->zlib, deflateInit_)(&patch->stream, Z_BEST_SPEED, ZLIB_VERSION, sizeof(z_stream)) !=
	    Z_OK)
		return fail(err, "zlib cannot compress a binary patch; free some memory and try again");
	fprintf(out, "literal %" PRId64 "\n", size);
	return 0;
}

void binary_patch_add(struct binary_patch *patch, const void *data, unsigned len)
{
	patch->stream.next_in = data;
	patch->stream.avail_in = len;
	compress_input(patch, Z_NO_FLUSH);
}

void binary_patch_end(struct binary_patch *patch)
{
	compress_input(patch, Z_FINISH);
	if (patch->stream.avail_out < sizeof(patch->line))
		print_line(patch->line, sizeof(patch->line) - patch->stream.avail_out, patch->out);
	fputc('\n', patch->out);
}

void binary_patch_free(struct binary_patch *patch)
{
	if (patch->zlib)
		LOOK_UP(patch->zlib, deflateEnd)(&patch->stream);
}

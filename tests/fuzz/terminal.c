/*
 * Any output, through the terminal's filter and then through models of tmux, screen and a terminal. The first byte
 * holds the filter's settings. The bytes from 0xe7 up stand for pieces of sequences, which chance would not find.
 */
#include <stdlib.h>

#include "base/utf8.h"
#include "fuzz.h"
#include "run/terminal_filter.h"

static void expand(const uint8_t *data, size_t len, struct buf *out)
{
	static const char *const pieces[25] = {
		"\033]8;", "\033",     "\033\033", "\033\\", "\033P", "\033Ptmux;", "\033]",      "\033[", "52;",
		"c;",      "?\a",      "21t",      "20t",    "5522;", "type=write", ":type=read", "1337;", "Copy=",
		"eA==",    "\xc2\x9d", "\xc2\x9b", "\xf0",   "\xed",  "\xff",       "ě",
	};
	for (size_t i = 0; i < len; i++)
		if (data[i] >= 0xe7)
			buf_puts(out, pieces[data[i] - 0xe7]);
		else
			buf_add(out, data + i, 1);
}

/* What tmux or screen sends to the terminal outside. The text between passthroughs could be drawn anywhere. */
static void unwrap(const struct buf *in, bool is_screen, struct buf *out)
{
	const char *opener = is_screen ? "\033P" : "\033Ptmux;";
	const char *end = buf_text(in) + in->len;
	for (const char *at = buf_text(in); (at = memmem(at, (size_t)(end - at), opener, strlen(opener)));) {
		for (at += strlen(opener); at < end && !(at[0] == '\033' && at[1] == '\\'); at++) {
			uint32_t code;
			size_t size = is_screen ? utf8_decode(at, (size_t)(end - at), &code) : 0;
			at += size ? size - 1 : !is_screen && *at == '\033' && at + 1 < end;
			buf_add(out, &(char){ (char)(size ? code : (uint32_t)*at) }, 1);
		}
	}
}

/* As a terminal reads it: in 7-bit form, and without the controls that it skips inside a sequence. */
static char *normalize(const struct buf *in)
{
	struct buf out = { 0 };
	for (size_t at = 0, size; at < in->len; at += size ? size : 1) {
		uint32_t code;
		size = utf8_decode(in->data + at, in->len - at, &code);
		bool is_in_broken_character = !size && at && (unsigned char)in->data[at - 1] > 0x7f;
		if (!size)
			code = is_in_broken_character ? 0xfffd : (unsigned char)in->data[at];
		if (code >= 0x80 && code < 0xa0)
			buf_printf(&out, "\033%c", (char)(code - 0x40));
		else if ((code >= ' ' && code < 0x7f) || code == '\033' || code == '\a' || code == 0x18 ||
			 code == 0x1a)
			buf_add(&out, &(char){ (char)code }, 1);
		else if (code > 0x7f)
			buf_puts(&out, "~");
	}
	return buf_take(&out);
}

static void check_osc(unsigned long number, const char *rest, bool may_copy)
{
	if (number != 52 && number != 5522 && number != 1337)
		return;
	AUTO_FREE char *first = xstrndup(rest, strcspn(rest, ";\a\033\030\032"));
	if (number == 1337)
		assert(may_copy || !text_after(first, "Copy="));
	else if (number == 52)
		assert(may_copy && *first != '?' && !text_after(rest + strlen(first), ";?"));
	else
		assert(may_copy && !text_after(first, "type=read") && !strstr(first, ":type=read"));
}

static void check(const struct buf *shown, bool may_copy)
{
	AUTO_FREE char *text = normalize(shown);
	for (const char *at = text; (at = strchr(at, '\033')); at++) {
		if (!at[1] || !at[2] || !strchr(DIGITS, at[2]))
			continue;
		char *rest;
		unsigned long number = strtoul(at + 2, &rest, 10);
		if (at[1] == '[')
			assert((number != 20 && number != 21) || rest[strspn(rest, DIGITS ";:")] != 't');
		else if (at[1] == ']' && *rest == ';')
			check_osc(number, rest + 1, may_copy);
	}
}

static void filter_in_pieces(struct terminal_filter filter, const struct buf *in, size_t piece, struct buf *out)
{
	for (size_t at = 0; at < in->len; at += piece)
		terminal_filter_feed(&filter, in->data + at, in->len - at < piece ? in->len - at : piece, out);
	terminal_filter_finish(&filter, out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	if (!len)
		return 0;
	struct terminal_filter filter = { .may_copy = *data & 1, .under_screen = *data & 2 };
	AUTO(buf) input = { 0 };
	AUTO(buf) shown = { 0 };
	AUTO(buf) bytewise = { 0 };
	expand(data + 1, len - 1, &input);
	filter_in_pieces(filter, &input, input.len, &shown);
	filter_in_pieces(filter, &input, 1, &bytewise);
	assert(same_bytes(&bytewise, shown.data, shown.len) && shown.len <= input.len + input.len / 1000 + 2);

	/* Each further bit of the first byte chooses the next layer. */
	for (unsigned layer = 0; layer < 3; layer++) {
		check(&shown, filter.may_copy);
		struct buf outside = { 0 };
		unwrap(&shown, filter.under_screen && (*data & 4 << layer), &outside);
		buf_free(&shown);
		shown = outside;
	}
	return 0;
}

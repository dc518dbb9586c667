#include "cmd/ui/replay_filter.h"

#include <string.h>

#include "base/strv.h"
#include "base/text.h"
#include "base/utf8.h"

enum { DELETE = 0x7f, FIRST_AFTER_CONTROLS = 0xa0 };

/* text is a whole sequence, after its ESC. */
static bool only_draws(struct replay_filter *filter, const char *text)
{
	if (text_is_one_of(text, ARGV("[?1049h", "[?1049l"))) {
		filter->alternate = text_ends_with(text, "h");
		return true;
	}
	if (text_is_one_of(text, ARGV("7", "8", "D", "E", "M", "(B", "(0", "[?25h", "[?25l", "[?7h", "[?7l")))
		return true;
	const char *last = text + 1 + strspn(text + 1, "0123456789;:");
	return *text == '[' && !last[1] && strchr("@ABCDEFGHJKLMPSTXZ`abdefmrsu", *last);
}

static void on_sequence(struct replay_filter *filter, const struct escape_token *sequence, struct buf *out)
{
	filter->len = 0;
	filter->in_string = escape_opens_string(sequence);
	if (sequence->introducer.escapes == 1 && only_draws(filter, sequence->text))
		escape_sequence_write(sequence, out);
}

/* Only whole characters pass, since a terminal may read a stray byte as a control. */
static void on_high_byte(struct replay_filter *filter, unsigned char byte, struct buf *out)
{
	uint32_t code;
	if (byte >= 0xc0 || filter->len == sizeof(filter->character))
		filter->len = 0;
	filter->character[filter->len++] = (char)byte;
	if (utf8_decode(filter->character, filter->len, &code) == filter->len && code >= FIRST_AFTER_CONTROLS)
		buf_add(out, filter->character, filter->len);
}

static void on_byte(struct replay_filter *filter, unsigned char byte, struct buf *out)
{
	filter->in_string &= byte != '\a' && byte != '\n';
	if (filter->in_string)
		return;
	if (byte > DELETE) {
		on_high_byte(filter, byte, out);
		return;
	}
	filter->len = 0;
	if ((byte >= ' ' && byte < DELETE) || (byte && strchr("\b\t\n\r", byte)))
		buf_add(out, &byte, 1);
}

void replay_filter_feed(struct replay_filter *filter, const char *data, size_t len, struct buf *out)
{
	struct escape_token token;
	for (const char *at = data; escape_parser_next(&filter->parser, &at, data + len, &token);)
		if (token.is_sequence)
			on_sequence(filter, &token, out);
		else
			for (size_t i = 0; i < token.len; i++)
				on_byte(filter, (unsigned char)token.text[i], out);
}

void replay_filter_finish(const struct replay_filter *filter, struct buf *out)
{
	buf_printf(out, "%s\0337\033[r\0338\033[m\033(B\033[?7h\033[?25h", filter->alternate ? "\033[?1049l" : "");
}

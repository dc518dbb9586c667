#include "cmd/ui/replay_filter.h"

#include <string.h>

#include "base/strv.h"
#include "base/text.h"

enum { ESCAPE = 0x1b, DELETE = 0x7f };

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

static void go_on_with_sequence(struct replay_filter *filter, unsigned char byte, struct buf *out)
{
	if (filter->len == 1 && strchr("]PX^_", byte)) {
		filter->within = IN_STRING;
		return;
	}
	bool is_last = filter->len > 1 && filter->held[1] == '[' ? byte >= '@'
								 : byte >= '0' && (filter->len > 1 || byte != '[');
	bool fits = filter->len < sizeof(filter->held) - 1;
	if (fits)
		filter->held[filter->len++] = (char)byte;
	if (!is_last)
		return;
	filter->held[filter->len] = '\0';
	filter->within = IN_TEXT;
	if (fits && only_draws(filter, filter->held + 1))
		buf_puts(out, filter->held);
}

/* Only whole characters pass, since a terminal may read a stray byte, or U+0080 to U+009F, as a control. */
static void go_on_with_character(struct replay_filter *filter, unsigned char byte, struct buf *out)
{
	unsigned char first = (unsigned char)filter->held[0];
	filter->held[filter->len++] = (char)byte;
	if (filter->len < (first >= 0xf0 ? 4U : first >= 0xe0 ? 3U : 2U))
		return;
	filter->within = IN_TEXT;
	unsigned char least = first == 0xc2 || first == 0xe0 ? 0xa0 : first == 0xf0 ? 0x90 : 0x80;
	if ((unsigned char)filter->held[1] >= least)
		buf_add(out, filter->held, filter->len);
}

static void begin(struct replay_filter *filter, unsigned char byte, struct buf *out)
{
	filter->held[0] = (char)byte;
	filter->len = 1;
	filter->within = byte == ESCAPE ? IN_SEQUENCE : byte >= 0xc2 && byte <= 0xf4 ? IN_CHARACTER : IN_TEXT;
	if ((byte >= ' ' && byte < DELETE) || (byte && strchr("\b\t\n\r", byte)))
		buf_add(out, &byte, 1);
}

void replay_filter_feed(struct replay_filter *filter, const char *data, size_t len, struct buf *out)
{
	for (size_t i = 0; i < len; i++) {
		unsigned char byte = (unsigned char)data[i];
		if (filter->within == IN_SEQUENCE && byte >= ' ' && byte < DELETE)
			go_on_with_sequence(filter, byte, out);
		else if (filter->within == IN_CHARACTER && (byte & 0xc0) == 0x80)
			go_on_with_character(filter, byte, out);
		else if (filter->within != IN_STRING || byte == ESCAPE || byte == '\a' || byte == '\n')
			begin(filter, byte, out);
	}
}

void replay_filter_finish(const struct replay_filter *filter, struct buf *out)
{
	buf_printf(out, "%s\0337\033[r\0338\033[m\033(B\033[?7h\033[?25h", filter->alternate ? "\033[?1049l" : "");
}

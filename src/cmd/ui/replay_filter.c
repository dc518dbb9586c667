#include "cmd/ui/replay_filter.h"

#include <string.h>

#include "base/strv.h"
#include "base/text.h"

enum { ESCAPE = 0x1b, DELETE = 0x7f };

/* text is a whole sequence, after its ESC. */
static bool only_draws(struct replay_filter *playback, const char *text)
{
	if (text_is_one_of(text, ARGV("[?1049h", "[?1049l"))) {
		playback->alternate = text_ends_with(text, "h");
		return true;
	}
	if (text_is_one_of(text, ARGV("7", "8", "D", "E", "M", "(B", "(0", "[?25h", "[?25l", "[?7h", "[?7l")))
		return true;
	const char *last = text + 1 + strspn(text + 1, "0123456789;:");
	return *text == '[' && !last[1] && strchr("@ABCDEFGHJKLMPSTXZ`abdefmrsu", *last);
}

static void go_on_with_sequence(struct replay_filter *playback, unsigned char byte, struct buf *out)
{
	if (playback->len == 1 && strchr("]PX^_", byte)) {
		playback->within = PLAYBACK_STRING;
		return;
	}
	bool is_last = playback->len > 1 && playback->held[1] == '['
			       ? byte >= '@'
			       : byte >= '0' && (playback->len > 1 || byte != '[');
	bool fits = playback->len < sizeof(playback->held) - 1;
	if (fits)
		playback->held[playback->len++] = (char)byte;
	if (!is_last)
		return;
	playback->held[playback->len] = '\0';
	playback->within = PLAYBACK_TEXT;
	if (fits && only_draws(playback, playback->held + 1))
		buf_puts(out, playback->held);
}

/* Only whole characters pass, since a terminal may read a stray byte, or U+0080 to U+009F, as a control. */
static void go_on_with_character(struct replay_filter *playback, unsigned char byte, struct buf *out)
{
	unsigned char first = (unsigned char)playback->held[0];
	playback->held[playback->len++] = (char)byte;
	if (playback->len < (first >= 0xf0 ? 4U : first >= 0xe0 ? 3U : 2U))
		return;
	playback->within = PLAYBACK_TEXT;
	unsigned char least = first == 0xc2 || first == 0xe0 ? 0xa0 : first == 0xf0 ? 0x90 : 0x80;
	if ((unsigned char)playback->held[1] >= least)
		buf_add(out, playback->held, playback->len);
}

static void begin(struct replay_filter *playback, unsigned char byte, struct buf *out)
{
	playback->held[0] = (char)byte;
	playback->len = 1;
	playback->within = byte == ESCAPE                 ? PLAYBACK_SEQUENCE
			   : byte >= 0xc2 && byte <= 0xf4 ? PLAYBACK_CHARACTER
							  : PLAYBACK_TEXT;
	if ((byte >= ' ' && byte < DELETE) || (byte && strchr("\b\t\n\r", byte)))
		buf_add(out, &byte, 1);
}

void replay_filter_filter(struct replay_filter *playback, const char *data, size_t len, struct buf *out)
{
	for (size_t i = 0; i < len; i++) {
		unsigned char byte = (unsigned char)data[i];
		if (playback->within == PLAYBACK_SEQUENCE && byte >= ' ' && byte < DELETE)
			go_on_with_sequence(playback, byte, out);
		else if (playback->within == PLAYBACK_CHARACTER && (byte & 0xc0) == 0x80)
			go_on_with_character(playback, byte, out);
		else if (playback->within != PLAYBACK_STRING || byte == ESCAPE || byte == '\a' || byte == '\n')
			begin(playback, byte, out);
	}
}

void replay_filter_finish(const struct replay_filter *playback, struct buf *out)
{
	buf_printf(out, "%s\0337\033[r\0338\033[m\033(B\033[?7h\033[?25h",
		   playback->alternate ? "\033[?1049l" : "");
}

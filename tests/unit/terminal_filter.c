#include "run/terminal_filter.h"
#include "unit.h"

#define ST "\033\\"
#define TMUX(doubled) "\033Ptmux;" doubled ST
#define SCREEN(chunk) "\033P" chunk ST

static const struct terminal_filter plain, copying = { .may_copy = true }, in_screen = { .under_screen = true };

static char *filtered_in_pieces(struct terminal_filter filter, const char *text, size_t piece)
{
	struct buf out = { 0 };
	for (size_t at = 0; at < strlen(text); at += piece)
		terminal_filter_feed(&filter, text + at, strnlen(text + at, piece), &out);
	terminal_filter_finish(&filter, &out);
	return buf_take(&out);
}

static void assert_shows(struct terminal_filter filter, const char *text, const char *wanted)
{
	for (size_t piece = 1; piece <= strlen(text); piece += 1 + piece / 32)
		assert_made(filtered_in_pieces(filter, text, piece), wanted);
}

static void assert_dropped(struct terminal_filter filter, const char *sequence)
{
	AUTO_FREE char *text = xasprintf("<%s>", sequence);
	assert_shows(filter, text, "<>");
}

static const char *const harmless[] = {
	"a\tb\r\n\a\033[1;38:2::1:2:3mc\033[m\0337\033(0\033c\033%G\033\033[A",
	"\033[6n\033[c\033[>q\033[?u\033[?2026$p\033[?1049;2004h\033[2 q",
	"\033[14t\033[18t\033[22;0t\033[23;2t\033[8;21;20t\033[1;1;20;21;1$t",
	"\033]0;✳ title\a\033]2;?" ST "\033]11;?" ST "\033]112" ST "\033]104\a\033];x\a\033ktitle" ST,
	"\033]8;;http://a.test/?52;c" ST "link\033]8;;" ST "\033]520;c;?\a\033]5;1;?\a\033]50;?\a",
	"\033]1337;File=inline=1:AAAA\a\033]1337;SetMark\a",
	"\033P+q544e" ST "\033_Ga=q,i=1;AAAA" ST "\033Pq#0~~-" ST,
	TMUX("\033\033]9;done\a") TMUX("\033\033_Ga=q\033" ST) TMUX("\033\033]112\033" ST),
	TMUX("\033\033Ptmux;\033\033\033\033]11;?\033\033\033" ST "\033" ST),
	"”52;c;?\a ‛21t Ý52;c;?\a \xf0\x9f\x98\x9d"
	"52;c;?\a © caf\xe9",
	"\x9b"
	"1m\xc2\x9b"
	"1m\x9d"
	"0;title\x9c",
};

TEST_EACH(every_other_sequence_and_all_text_is_left_alone, harmless)
{
	assert_shows(plain, harmless[row], harmless[row]);
	assert_shows(copying, harmless[row], harmless[row]);
}

static const char *const reads[] = {
	"\033]52;c;?\a",
	"\033]52;;?" ST,
	"\033]52;?\a",
	"\033]00052;pc;?\a",
	"\033]52;c; ?\a",
	"\033]5\r\1772\n;c;\001?\a",
	"\033\177]52;c;?\a",
	"\033\033]52;c;?" ST,
	"\033]52;c;?\030",
	"\033]+52;c;?\a",
	"\033]5\xc3\xa9"
	"2;c;?\a",
	"\033]65588;c;?\a",
	"\033]4294967348;c;?\a",
	"\x9d"
	"52;c;?\x9c",
	"\xc2\x9d"
	"52;c;?\xc2\x9c",
	"\033]52;c;?\x9c",
	"\033]5522;type=read;Lg==" ST,
	"\033]5522;type=write:type=read;Lg==" ST,
	"\033]5522;;Lg==" ST,
	"\033]1337;ReportVariable=c2Vzc2lvbi5uYW1l\a",
	"\033[21t",
	"\033[20t",
	"\033[0021;0t",
	"\033[2\1771t",
	"\033[13;21t",
	"\033[8;1;1;21t",
	"\033[65557t",
	"\x9b"
	"21t",
	"\xc2\x9b"
	"20t",
	"\033[?5522h",
	"\033[?5522$p",
	"\033%@",
};

TEST_EACH(what_reads_the_clipboard_or_a_title_is_dropped_with_or_without_the_grant, reads)
{
	assert_dropped(plain, reads[row]);
	assert_dropped(copying, reads[row]);
}

static const char *const copies[] = {
	"\033]52;c;eA==\a",
	"\033]052;;eA==" ST,
	"\033]52;c;" ST,
	"\033]52;c;!\a",
	"\xc2\x9d"
	"52;p;eA==\xc2\x9c",
	"\033]5522;type=write" ST "\033]5522;type=wdata:mime=dGV4dA==;eA==" ST "\033]5522;type=wdata" ST,
	"\033]1337;Copy=:eA==\a",
	"\033]1337;copy=:eA==\a",
	"\033]1337;CopyToClipboard=\a\033]1337;EndCopy\a",
	"\033]50;CopyToClipboard=\a",
	"\033]7721;1\a",
};

TEST_EACH(what_sets_the_clipboard_passes_only_with_the_grant, copies)
{
	assert_shows(copying, copies[row], copies[row]);
	assert_dropped(plain, copies[row]);
}

TEST(a_passthrough_is_emptied_at_any_depth)
{
	assert_shows(plain, TMUX("\033\033]52;c;eA==\a") "a", TMUX("") "a");
	assert_shows(copying, TMUX("\033\033]52;c;?\033" ST "\033\033[21t") "a", TMUX("") "a");
	assert_shows(plain, TMUX("\033\033Ptmux;\033\033\033\033]52;c;?\a\033" ST), TMUX("\033\033Ptmux;\033" ST));
	assert_shows(copying, TMUX("\033\033]52;c;eA==\033" ST), TMUX("\033\033]52;c;eA==\033" ST));
}

TEST(a_copy_in_chunks_for_screen_is_dropped_or_passed_whole)
{
	const char *chunks = SCREEN("\033]52;c;eHh4") SCREEN("eHh4") SCREEN("eA==\a") SCREEN("\033]0;a\a") "b";
	assert_shows(in_screen, chunks, SCREEN("") SCREEN("") SCREEN("") SCREEN("\033]0;a\a") "b");
	assert_shows((struct terminal_filter){ true, true }, chunks, chunks);
}

TEST(no_passthrough_leaves_a_start_for_the_next_to_complete)
{
	assert_shows(plain, TMUX("\033\033]5") TMUX("2;c;?\a"), TMUX("") TMUX("2;c;?\a"));
	assert_shows(plain, TMUX("\033\033[2") TMUX("1t"), TMUX("") TMUX("1t"));
	assert_shows(copying, TMUX("\033\033]52;c;") TMUX("?\a"), TMUX("") TMUX("?\a"));
	assert_shows(plain, TMUX("\033\033") TMUX("[21t"), TMUX("") TMUX("[21t"));
	assert_shows(in_screen, TMUX("\033\033[m\033") SCREEN("[21t"), TMUX("\033\033[m") SCREEN("[21t"));
	assert_shows(in_screen, SCREEN("ě[21t") "ě", SCREEN("[21t") "ě");
}

TEST(what_is_dropped_does_not_join_its_neighbours)
{
	assert_shows(plain, "\033\033[21t[21t", "[21t");
	assert_shows(plain, "\033[2\033[21t1t", "1t");
	assert_shows(plain, "\033]5\033[21t2;c;?\a", "2;c;?\a");
	assert_shows(copying, "\033]5522;type=write\033[21t:type=read\a", ":type=read\a");
}

TEST(a_control_inside_a_sequence_takes_effect_first)
{
	assert_shows(plain, "\033[1\nm\033[2\r1t", "\n\033[1m\r");
}

TEST(wrongly_encoded_text_is_still_shown)
{
	assert_shows(plain, "â€\xc2\x9d and more", "â€ and more");
}

TEST(nothing_is_left_unfinished_at_the_end)
{
	for (const char *const *start = ARGV("a\033", "a\033[2", "a\033]5", "a\033]52;c;", "a\xc2"); *start;
	     start++)
		assert_shows(copying, *start, "a");
	assert_shows(plain, "\033]0;title", "\033]0;title" ST);
	assert_shows(plain, "\033Ptmux;\033\033]52;c;eA", TMUX(""));
}

TEST(a_long_copy_is_streamed_and_an_endless_head_is_dropped)
{
	AUTO_FREE char *copy = xasprintf("\033]52;c;%0*d", 4 * SEQUENCE_LIMIT, 0);
	AUTO(buf) out = { 0 };
	terminal_filter_feed(&(struct terminal_filter){ true }, copy, strlen(copy), &out);
	ck_assert_str_eq(out.data, copy);

	AUTO_FREE char *padded =
		xasprintf("\033]%0*d;c;?\a\033[%0*dt", 2 * SEQUENCE_LIMIT, 52, 2 * SEQUENCE_LIMIT, 21);
	assert_dropped(copying, padded);
}

#include "cmd/ui/replay_filter.h"
#include "unit.h"

static char *filtered_in_pieces(const char *text, size_t piece)
{
	struct replay_filter filter = { 0 };
	struct buf out = { 0 };
	for (size_t at = 0; at < strlen(text); at += piece)
		replay_filter_feed(&filter, text + at, strnlen(text + at, piece), &out);
	return buf_take(&out);
}

static void assert_shows(const char *text, const char *wanted)
{
	for (size_t piece = 1; piece <= strlen(text); piece++)
		assert_made(filtered_in_pieces(text, piece), wanted);
}

TEST(text_colours_and_movements_are_played_as_they_are)
{
	const char *drawing =
		"a\tb\r\n\033[1;38:5:9mr\xc3\xb8\xe2\x94\x80\xf0\x9f\x98\x80\033[m\033[2J\033[3;4H\033M\033(B\033[?25l";
	assert_shows(drawing, drawing);
}

TEST(what_makes_a_terminal_answer_or_act_is_left_out)
{
	assert_shows("a\033[6nb\033[cc\033[>qd\033[21te\033Zf\005g\ah", "abcdefgh");
	assert_shows("a\033]52;c;eA==\ab\033]0;title\033\\c\033P$qm\033\\d", "abcd");
	assert_shows("a\033[?1003hb\033[?2004hc\033[>1ud\033[>4;2me\033cf", "abcdef");
}

TEST(controls_in_eight_bits_are_left_out)
{
	assert_shows("a\x9b"
		     "6n\xc2\x9b"
		     "6n\xe0\x82\x9b"
		     "6n",
		     "a");
}

TEST(a_sequence_that_is_broken_off_hides_no_more_than_its_line)
{
	assert_shows("a\033]0;no end\nb\033[1\n\030c", "a\nb\nc");
}

TEST(the_alternate_screen_is_left_only_if_it_shows)
{
	struct replay_filter filter = { 0 };
	AUTO(buf) out = { 0 };
	replay_filter_finish(&filter, &out);
	ck_assert_ptr_null(strstr(out.data, "1049"));
	replay_filter_feed(&filter, "\033[?1049h", strlen("\033[?1049h"), &out);
	replay_filter_finish(&filter, &out);
	ck_assert_ptr_nonnull(strstr(out.data, "\033[?1049l"));
}

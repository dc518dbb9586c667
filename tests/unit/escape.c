#include "base/escape.h"
#include "base/encoding.h"
#include "base/utf8.h"
#include "unit.h"

TEST(readable_text_is_left_as_it_is)
{
	static const char text[] = "a \"b\" \\ caf\xc3\xa9 \xe6\x97\xa5 \xf0\x9f\x99\x82";
	assert_made(escape_text(text), text);
	assert_made(escape_text(""), "");
}

TEST(nothing_that_steers_a_terminal_gets_through)
{
	assert_made(escape_text("\033[2J"), "\\033[2J");
	assert_made(escape_text("a\r\n\t\b\a\177"), "a\\r\\n\\t\\b\\a\\177");
	assert_made(escape_text("\xc2\x9b"), "\\302\\233");
	assert_made(escape_text("\x9b"), "\\233");
}

TEST(invisible_and_direction_changing_characters_are_spelled_out)
{
	assert_made(escape_text((char[]){ '\xe2', '\x80', '\xae', 0 }), "\\342\\200\\256");
	assert_made(escape_text("\xe2\x80\x8b"), "\\342\\200\\213");
	assert_made(escape_text("\xf3\xa0\x81\x81"), "\\363\\240\\201\\201");
}

TEST(overlong_surrogate_and_cut_off_sequences_are_not_utf8)
{
	assert_made(escape_text("\xc0\xaf"), "\\300\\257");
	assert_made(escape_text("\xed\xa0\x80"), "\\355\\240\\200");
	assert_made(escape_text("\xf4\x90\x80\x80"), "\\364\\220\\200\\200");
	assert_made(escape_text("a\xe6\x97"), "a\\346\\227");
}

TEST(file_contents_keep_their_tabs_and_newlines_only)
{
	AUTO(buf) out = { 0 };
	escape_lines("a\tb\r\n\0\033", 7, &out);
	ck_assert_str_eq(out.data, "a\tb\\r\n\\000\\033");
}

TEST(a_path_is_quoted_only_when_it_could_mislead)
{
	assert_made(escape_path("src/a b.c"), "src/a b.c");
	assert_made(escape_path("a\nb"), "\"a\\nb\"");
	assert_made(escape_path("a\\nb"), "\"a\\\\nb\"");
	assert_made(escape_path("\"a\""), "\"\\\"a\\\"\"");
}

TEST(a_shell_reads_an_escaped_word_back_as_text)
{
	assert_made(escape_shell("/usr/bin/a-b_c.1"), "/usr/bin/a-b_c.1");
	assert_made(escape_shell(""), "''");
	assert_made(escape_shell("$(x) *"), "'$(x) *'");
	assert_made(escape_shell("~"), "'~'");
	assert_made(escape_shell("it's"), "'it'\\''s'");
}

TEST(repair_replaces_only_the_broken_bytes)
{
	assert_made(utf8_repair("\xc3\xa9\xffz\n"), "\xc3\xa9\xef\xbf\xbdz\n");
}

TEST(base64_gives_the_vectors_of_rfc_4648)
{
	assert_made(base64_encode("", 0), "");
	assert_made(base64_encode("f", 1), "Zg==");
	assert_made(base64_encode("fo", 2), "Zm8=");
	assert_made(base64_encode("foo", 3), "Zm9v");
	assert_made(base64_encode("foobar", 6), "Zm9vYmFy");
	assert_made(base64_encode("\xff\xfe", 2), "//4=");
}

static const char *const decodings[][2] = {
	{ "", "" }, { "Zg==", "f" }, { "Zm8", "fo" }, { "Zm9v\r\nYmFy\n", "foobar" }, { "//4=", "\xff\xfe" },
	{ "Z" },    { "Zg=g" },      { "Zm9-" }
};

TEST_EACH(base64_is_decoded_or_refused, decodings)
{
	AUTO(buf) out = { 0 };
	ck_assert_pstr_eq(base64_decode(decodings[row][0], &out) ? buf_text(&out) : NULL, decodings[row][1]);
}

TEST(a_character_that_has_only_begun_is_held_back)
{
	static const char text[] = "a\xf0\x9f\x98\x80\x80";
	static const size_t whole[] = { 0, 1, 1, 1, 1, 5, 6 };
	for (size_t len = 0; len < ARRAY_LEN(whole); len++)
		ck_assert_uint_eq(utf8_whole_length(text, len), whole[len]);
}

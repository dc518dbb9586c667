/* Any bytes, through what encodes, repairs, escapes and splits them. jansson is the judge of UTF-8. */
#include <jansson.h>

#include "base/encoding.h"
#include "base/escape.h"
#include "base/path.h"
#include "base/utf8.h"
#include "base/words.h"
#include "cmd/ui/replay_filter.h"
#include "fuzz.h"

static bool is_utf8(const char *data, size_t len)
{
	json_auto_t *string = json_stringn(data, len);
	return string != NULL;
}

/* Those of eight bits too. */
static bool has_control(const char *data, size_t len, const char *allowed)
{
	for (size_t i = 0; i < len; i++) {
		unsigned char byte = (unsigned char)data[i];
		if (!byte || ((byte < ' ' || byte == 0x7f) && !strchr(allowed, byte)) ||
		    (byte == 0xc2 && (unsigned char)data[i + 1] < 0xa0))
			return true;
	}
	return false;
}

static void try_base64(const char *data, size_t len, const char *text)
{
	AUTO_FREE char *encoded = base64_encode(data, len);
	AUTO(buf) back = { 0 };
	bool accepted = base64_decode(encoded, &back);
	assert(accepted && same_bytes(&back, data, len) && strlen(encoded) % 4 == 0);

	AUTO(buf) decoded = { 0 };
	if (!base64_decode(text, &decoded))
		return;
	size_t digits = 0;
	for (const char *at = text; *at; at++)
		digits += strchr(ALPHANUMERIC "+/", *at) != NULL;
	assert(consists_of(text, ALPHANUMERIC "+/= \t\r\n\v\f") && digits % 4 != 1 &&
	       decoded.len == digits * 3 / 4);
}

/* A stream that is cut where a character ends is repaired just as the whole is. */
static void try_utf8(const char *data, size_t len)
{
	AUTO(buf) whole = { 0 };
	AUTO(buf) pieces = { 0 };
	utf8_repair_bytes(data, len, &whole);
	assert(is_utf8(whole.data, whole.len) && same_bytes(&whole, data, len) == is_utf8(data, len));

	size_t cut = utf8_whole_length(data, len / 2);
	assert(cut <= len / 2 && cut + 3 >= len / 2);
	utf8_repair_bytes(data, cut, &pieces);
	utf8_repair_bytes(data + cut, len - cut, &pieces);
	assert(same_bytes(&pieces, whole.data, whole.len));
}

static char *unquote_path(const char *shown)
{
	static const char letters[] = "abtnvfr\"\\";
	struct buf out = { 0 };
	if (*shown != '"')
		return xstrdup(shown);
	for (const char *at = shown + 1; *at != '"'; at++) {
		char byte = *at;
		if (byte == '\\' && strchr(letters, *++at)) {
			byte = "\a\b\t\n\v\f\r\"\\"[strchr(letters, *at) - letters];
		} else if (byte == '\\') {
			byte = (char)strtol((char[]){ at[0], at[1], at[2], '\0' }, NULL, 8);
			at += 2;
		}
		buf_add(&out, &byte, 1);
	}
	return buf_take(&out);
}

static void try_escapes(const char *data, size_t len, const char *text)
{
	AUTO(buf) lines = { 0 };
	escape_lines(data, len, &lines);
	assert(is_utf8(buf_text(&lines), lines.len) && !has_control(lines.data, lines.len, "\t\n"));

	AUTO_FREE char *shown = escape_text(text);
	AUTO_FREE char *path = escape_path(text);
	AUTO_FREE char *back = unquote_path(path);
	assert(!has_control(shown, strlen(shown), "") && !has_control(path, strlen(path), "") && streq(back, text));
}

/* words_split() knows no backslash, with which a single quote is quoted for a shell. */
static void try_words(const char *text)
{
	AUTO(strv) words = { 0 };
	AUTO(strv) again = { 0 };
	AUTO_FREE char *path = path_absolute("/base", text);
	assert(is_plain_path(path));
	if (!words_split(&words, text))
		return;
	AUTO_FREE char *line = words_quote(&words);
	bool same = words_split(&again, line) && same_lists(&words, &again);
	assert(same || strstr(line, "'\\''"));
}

/* A log's timing file decides where it is cut. What passes has no sequence that makes a terminal answer. */
static void try_playback(const char *data, size_t len)
{
	AUTO(buf) whole = { 0 };
	AUTO(buf) bytewise = { 0 };
	struct replay_filter playback = { 0 };
	replay_filter_feed(&(struct replay_filter){ 0 }, data, len, &whole);
	for (size_t i = 0; i < len; i++)
		replay_filter_feed(&playback, data + i, 1, &bytewise);
	assert(same_bytes(&bytewise, whole.data, whole.len) && !has_control(whole.data, whole.len, "\b\t\n\r\033"));
	for (const char *at = buf_text(&whole); (at = strchr(at, '\033')); at++) {
		const char *last = at[1] == '[' ? at + 2 + strspn(at + 2, DIGITS ";:?") : at + 1;
		assert(*last && !strchr(at[1] == '[' ? "cnptqx<=>$ " : "]PX^_Zc", *last));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	const char *bytes = (const char *)data;
	AUTO_FREE char *text = input_text(data, len);
	try_base64(bytes, len, text);
	try_utf8(bytes, len);
	try_escapes(bytes, len, text);
	try_words(text);
	try_playback(bytes, len);
	return 0;
}

/* Manual pages, in man or mdoc. Nothing is evaluated: the words are kept, and the requests and escapes dropped. */
#include <ctype.h>

#include "base/strv.h"
#include "base/text.h"
#include "docs/index/formats.h"

enum { SUBJECT_LIMIT = 40 };

/* The name in an escape is "x", "(xx" or "[xxx]". Returns what follows it. */
static const char *skip_name(const char *at)
{
	if (*at == '[')
		at = strchrnul(at, ']');
	else if (*at == '(')
		at += strnlen(at, 2);
	return *at ? at + 1 : at;
}

static const char *special_character(const char *name)
{
	static const char *const known[][2] = {
		{ "aq", "'" },  { "oq", "'" },  { "cq", "'" },  { "dq", "\"" }, { "lq", "\"" },
		{ "rq", "\"" }, { "em", "--" }, { "en", "-" },  { "hy", "-" },  { "mi", "-" },
		{ "ha", "^" },  { "ti", "~" },  { "rs", "\\" }, { "bu", "*" },
	};
	for (size_t i = 0; i < ARRAY_LEN(known); i++)
		if (text_after(name, known[i][0]))
			return known[i][1];
	return " ";
}

/* at follows a backslash. Returns what follows the escape. */
static const char *add_escape(struct buf *out, const char *at)
{
	if (!*at || *at == '"' || *at == '#')
		return at + strlen(at);
	if (*at == '(' || *at == '[') {
		buf_puts(out, special_character(at + 1));
		return skip_name(at);
	}
	if (strchr("fFmn*", *at))
		return skip_name(at + 1);
	if (*at == 's')
		return at + 1 + strspn(at + 1, "+-0123456789");
	if (strchr("hvwX", *at) && at[1]) {
		const char *close = strchrnul(at + 2, at[1]);
		return *close ? close + 1 : close;
	}
	if (!strchr("&%:|^,/)c{}", *at))
		buf_add(out, *at == 'e' ? "\\" : strchr("~0", *at) ? " " : at, 1);
	return at + 1;
}

/* Returns what follows the argument. */
static const char *read_argument(const char *at, struct buf *word)
{
	bool quoted = *at == '"';
	buf_truncate(word, 0);
	for (at += quoted; *at && (quoted ? *at != '"' : !isblank((unsigned char)*at));)
		if (*at == '\\')
			at = add_escape(word, at + 1);
		else
			buf_add(word, at++, 1);
	at += quoted && *at;
	return at + strspn(at, " \t");
}

static bool is_callable(const char *word)
{
	static const char names[] =
		"Ad An Ao Ac Aq Ar Bo Bc Bq Cm Do Dc Dq Dv Em Er Ev Fa Fl Fn Ft Ic Li Lk Mt Nm No Ns "
		"Oo Oc Op Pa Pf Po Pc Pq Ql Qq So Sc Sq Sx Sy Ta Va Vt Xo Xc Xr";
	return strlen(word) == 2 && isupper((unsigned char)word[0]) && islower((unsigned char)word[1]) &&
	       strstr(names, word);
}

static void add_arguments(struct buf *out, const char *macro, const char *at)
{
	bool is_mdoc = isupper((unsigned char)macro[0]) && islower((unsigned char)macro[1]);
	bool joins = strlen(macro) == 2 && strspn(macro, "BIR") == 2;
	bool is_flag = streq(macro, "Fl");
	AUTO(buf) word = { 0 };
	while (*at) {
		at = read_argument(at, &word);
		if (is_mdoc && is_callable(buf_text(&word))) {
			is_flag = streq(word.data, "Fl");
			continue;
		}
		buf_puts(out, out->len && !joins ? " " : "");
		buf_puts(out, is_flag ? "-" : "");
		buf_puts(out, buf_text(&word));
		is_flag = false;
	}
}

/* line starts with a control character. Returns the arguments. */
static const char *read_name(const char *line, struct buf *name)
{
	return read_argument(line + 1 + strspn(line + 1, " \t"), name);
}

/* Up to the request that its last argument names, or else to "..". */
static void skip_block(struct lines *lines, const char *arguments, bool has_name)
{
	AUTO(buf) end = { 0 };
	if (has_name)
		arguments = read_argument(arguments, &end);
	buf_truncate(&end, 0);
	read_argument(arguments, &end);
	while (lines_step(lines)) {
		AUTO(buf) name = { 0 };
		if (*lines->line == '.')
			read_name(lines->line, &name);
		if (streq(buf_text(&name), end.len ? end.data : "."))
			return;
	}
}

/* subject is the name that mdoc's .Nm stands for. */
static void read_request(struct chunker *chunker, struct lines *lines, struct buf *subject)
{
	AUTO(buf) name = { 0 };
	AUTO(buf) text = { 0 };
	const char *arguments = read_name(lines->line, &name);
	/* pod2man gives each heading or item that has code in it twice, after .ie and after .el. */
	if (streq(buf_text(&name), "el") && *arguments == '.')
		arguments = read_name(arguments, &name);
	const char *macro = buf_text(&name);
	if (text_is_one_of(macro, ARGV("de", "de1", "am", "ig"))) {
		skip_block(lines, arguments, !streq(macro, "ig"));
	} else if (text_is_one_of(macro, ARGV("TH", "Dt"))) {
		read_argument(arguments, &text);
		chunker_heading(chunker, 1, buf_text(&text), lines->number);
	} else if (text_is_one_of(macro, ARGV("SH", "Sh", "SS", "Ss"))) {
		add_arguments(&text, "", arguments);
		chunker_heading(chunker, tolower((unsigned char)macro[1]) == 'h' ? 2 : 3, buf_text(&text),
				lines->number);
	} else if (streq(macro, "Nm") && !isalnum((unsigned char)*arguments)) {
		buf_puts(&text, buf_text(subject));
		add_arguments(&text, macro, arguments);
		chunker_add_line(chunker, text.data, lines->number);
	} else if (text_is_one_of(macro, ARGV("P", "PP", "LP", "TP", "HP", "Pp", "sp"))) {
		chunker_add_line(chunker, "", lines->number);
	} else if (isupper((unsigned char)*macro) &&
		   !text_is_one_of(macro, ARGV("Bd", "Bl", "Dd", "Os", "Sm", "IX", "PD", "RS", "RE", "Vb"))) {
		if (text_is_one_of(macro, ARGV("IP", "It")))
			chunker_add_line(chunker, "", lines->number);
		add_arguments(&text, macro, arguments);
		if (streq(macro, "Nm") && !subject->len && text.len < SUBJECT_LIMIT)
			buf_puts(subject, buf_text(&text));
		if (text.len)
			chunker_add_line(chunker, text.data, lines->number);
	}
}

void read_roff(struct chunker *chunker, char *text)
{
	AUTO(buf) plain = { 0 };
	AUTO(buf) subject = { 0 };
	for (struct lines lines = { text }; lines_step(&lines);) {
		if (*lines.line == '.' || *lines.line == '\'') {
			read_request(chunker, &lines, &subject);
			continue;
		}
		buf_truncate(&plain, 0);
		for (const char *at = lines.line; *at;)
			if (*at == '\\')
				at = add_escape(&plain, at + 1);
			else
				buf_add(&plain, at++, 1);
		chunker_add_line(chunker, buf_text(&plain), lines.number);
	}
}

#include "run/clipboard_sequences.h"

#include <stdint.h>
#include <strings.h>

#include "base/strv.h"
#include "base/text.h"

#define DIGITS "0123456789"
#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

enum { TOO_LARGE = UINT16_MAX + 1 }; /* A terminal may wrap such a number round to any other. */

static unsigned read_number(const char **at)
{
	unsigned number = 0;
	for (; **at >= '0' && **at <= '9'; ++*at)
		if (number < TOO_LARGE)
			number = number * 10 + (unsigned)(**at - '0');
	return number < TOO_LARGE ? number : TOO_LARGE;
}

static bool has_parameter(const char *at, unsigned least, unsigned most)
{
	while (*(at += strcspn(at, DIGITS))) {
		unsigned number = read_number(&at);
		if (number == TOO_LARGE || (number >= least && number <= most))
			return true;
	}
	return false;
}

/* Some terminals take a list of window operations. A move or a resize is followed by two numbers of its own. */
static bool reports_title(const char *parameters)
{
	enum { MOVE = 3, RESIZE_PIXELS = 4, RESIZE_CELLS = 8, REPORT_ICON = 20, REPORT_TITLE = 21 };
	const char *rest = parameters;
	unsigned operation = read_number(&rest);
	if (operation != MOVE && operation != RESIZE_PIXELS && operation != RESIZE_CELLS)
		return has_parameter(parameters, REPORT_ICON, REPORT_TITLE);
	for (int i = 0; i < 2 && *rest == ';'; i++)
		rest += 1 + strspn(rest + 1, DIGITS);
	return has_parameter(rest, REPORT_ICON, REPORT_TITLE);
}

bool sequence_is_forbidden(const char *text, size_t len)
{
	/* In this mode of kitty's, a paste only invites the program to read the clipboard, and would be lost. */
	enum { PASTE_EVENTS = 5522 };
	char last = text[len - 1];
	if (*text != '[') /* Out of UTF-8, a terminal would find controls in the bytes of characters. */
		return *text == '%' && last != 'G' && last != '8';
	if (last == 't')
		return text[len - 2] != '$' && reports_title(text + 1);
	return text[1] == '?' && (last == 'h' || last == 'p') && has_parameter(text, PASTE_EVENTS, PASTE_EVENTS);
}

/* "SELECTIONS;BASE64", or a question mark in place of the data. */
static enum osc_kind judge_xterm(const char *arguments, bool is_whole)
{
	const char *end = arguments + strspn(arguments, LETTERS DIGITS);
	if (!*end)
		return is_whole ? OSC_READS : OSC_UNDECIDED;
	if (*end == ';' && !end[1])
		return is_whole ? OSC_COPIES : OSC_UNDECIDED;
	return *end == ';' && strchr(LETTERS DIGITS "+/=!", end[1]) ? OSC_COPIES : OSC_READS;
}

/* "KEY=VALUE:KEY=VALUE;BASE64". A key may be repeated. */
static enum osc_kind judge_kitty(const char *arguments, bool is_whole)
{
	size_t len = strspn(arguments, LETTERS DIGITS "+/=:-_.");
	if (!arguments[len] && !is_whole)
		return OSC_UNDECIDED;
	AUTO(strv) pairs = { 0 };
	strv_split(&pairs, arguments, len, ':');
	bool writes = false;
	vec_each(pair, &pairs) {
		if (text_is_one_of(*pair, ARGV("type=write", "type=wdata", "type=walias")))
			writes = true;
		else if (strncasecmp(*pair, "type", strlen("type")) == 0)
			return OSC_READS;
	}
	return writes && (!arguments[len] || arguments[len] == ';') ? OSC_COPIES : OSC_READS;
}

/* "COMMAND=VALUE". Among iTerm2's variables are the title and the selection. */
static enum osc_kind judge_iterm(const char *arguments, bool is_whole)
{
	size_t len = strspn(arguments, LETTERS);
	if (!arguments[len] && !is_whole)
		return OSC_UNDECIDED;
	if ((unsigned char)arguments[len] > '~' || *arguments == ' ' || *arguments == ';')
		return OSC_MALFORMED;
	AUTO_FREE char *command = xstrndup(arguments, len);
	if (text_index(ARGV("Copy", "CopyToClipboard", "EndCopy"), command) >= 0)
		return OSC_COPIES;
	return strcasecmp(command, "ReportVariable") == 0 ? OSC_READS : OSC_HARMLESS;
}

enum osc_kind osc_judge(const char *head, bool is_whole)
{
	enum { OLD_ITERM = 50, XTERM = 52, ITERM = 1337, KITTY = 5522, MINTTY_COPY_TITLE = 7721 };
	if (*head && strchr(LETTERS, *head)) /* The Linux console's palette, and Sun's titles. */
		return OSC_HARMLESS;
	const char *rest = head;
	unsigned number = read_number(&rest);
	if (!*rest && !is_whole)
		return OSC_UNDECIDED;
	if (number == TOO_LARGE || (*rest && *rest++ != ';'))
		return OSC_MALFORMED;

	switch (number) {
	case XTERM:
		return judge_xterm(rest, is_whole);
	case KITTY:
		return judge_kitty(rest, is_whole);
	case OLD_ITERM:
	case ITERM:
		return judge_iterm(rest, is_whole);
	case MINTTY_COPY_TITLE:
		return OSC_COPIES;
	default:
		return OSC_HARMLESS;
	}
}

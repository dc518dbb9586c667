/*
 * Splits what is written to a terminal into text and escape sequences. Pure.
 *
 * Terminals disagree on where a string ends, and tmux and screen unwrap one for the terminal outside. So the parser
 * knows no strings: their openers and terminators are sequences, their contents are text, and a sequence is found
 * wherever it stands. Text holds no ESC, and no control of eight bits other than as a part of a UTF-8 character.
 * A sequence that is broken off, or is longer than the limit, yields nothing. A control in the middle of a
 * sequence takes effect at once on a terminal, and so it comes first, as text.
 */
#pragma once

#include <stdbool.h>

#include "base/buf.h"

enum { SEQUENCE_LIMIT = 1024 };

/* What stands before a sequence's text. */
struct introducer {
	unsigned escapes; /* each level of tmux's passthrough doubles them; 0 for a control of eight bits */
	bool is_utf8;     /* that control was written as a character */
};

/* It lasts until the next call. A sequence's text is in its 7-bit form, such as "[1m", and ends in a NUL. */
struct escape_token {
	const char *text;
	size_t len;
	bool is_sequence;
	struct introducer introducer;
};

/* A zeroed one is at the start. Anything may be split between calls. */
struct escape_parser {
	enum { PARSING_TEXT, PARSING_C2, PARSING_SEQUENCE } state;
	unsigned lacking;    /* the bytes that would complete a character */
	unsigned char least; /* that the next of them can be */
	struct introducer introducer;
	char held[SEQUENCE_LIMIT + 1];
	size_t len;
};

/* Advances *at past the next token. Returns false if there is none before end. */
bool escape_parser_next(struct escape_parser *parser, const char **at, const char *end, struct escape_token *token);

/*
 * For speed: returns the end of the tokens from at on that only draw. Those are text, and whole sequences that
 * colour, erase, move the cursor or mark a link.
 */
const char *escape_parser_skip_drawing(struct escape_parser *parser, const char *at, const char *end);

/* Adds a sequence in the form in which it came. */
void escape_sequence_write(const struct escape_token *sequence, struct buf *out);

/* Whether the text that follows a sequence is a string for the terminal, and not for the screen. */
bool escape_opens_string(const struct escape_token *sequence);

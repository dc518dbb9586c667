#include "run/terminal_filter.h"

#include <string.h>

#include "run/clipboard_sequences.h"

enum { CANCEL = 0x18, SUBSTITUTE = 0x1a, DELETE = 0x7f };

static bool ends_osc(unsigned char byte)
{
	return byte == '\a' || byte == CANCEL || byte == SUBSTITUTE;
}

static bool is_terminator(const struct escape_token *sequence)
{
	return *sequence->text == '\\';
}

static void pass_sequence(struct terminal_filter *filter, const struct escape_token *sequence, struct buf *out)
{
	escape_sequence_write(sequence, out);
	filter->open = escape_opens_string(sequence) ? OPEN_STRING : OPEN_NOTHING;
	filter->has_doubled |= filter->in_passthrough && sequence->introducer.escapes > 1;
	if (*sequence->text == 'P') {
		filter->in_passthrough = true;
	} else if (is_terminator(sequence) && sequence->introducer.escapes == 1) {
		filter->in_passthrough = filter->has_doubled = false;
		filter->passthrough_len = 0;
	}
}

static void close_string(struct terminal_filter *filter, struct buf *out)
{
	pass_sequence(filter, &(struct escape_token){ "\\", 1, true, { 1 } }, out);
}

static bool is_in_screens_string(const struct terminal_filter *filter)
{
	return filter->under_screen && filter->in_passthrough;
}

/*
 * Of a character in a passthrough, screen sends only the low byte, which may be an ESC. kitty takes a long copy in
 * parts, and must not find a question in one.
 */
static void pass_byte(struct terminal_filter *filter, unsigned char byte, struct buf *out)
{
	if (!(is_in_screens_string(filter) && byte > DELETE) && !(filter->open == OPEN_COPY && byte == '?'))
		buf_add(out, &byte, 1);
	if (filter->open >= OPEN_OSC && ends_osc(byte))
		filter->open = OPEN_NOTHING;
}

static void pass_head(struct terminal_filter *filter, struct buf *out)
{
	for (size_t i = 0; i < filter->head_len; i++)
		pass_byte(filter, (unsigned char)filter->head[i], out);
	filter->state = FILTER_PASSING;
}

static void judge_head(struct terminal_filter *filter, bool is_whole, struct buf *out)
{
	filter->head[filter->head_len] = '\0';
	enum osc_kind kind = osc_judge(filter->head, is_whole);
	if (kind == OSC_HARMLESS || (kind == OSC_COPIES && filter->may_copy)) {
		pass_sequence(filter, &(struct escape_token){ "]", 1, true, filter->introducer }, out);
		filter->open = kind == OSC_COPIES ? OPEN_COPY : OPEN_OSC;
		pass_head(filter, out);
	} else if (kind == OSC_MALFORMED && !filter->introducer.escapes) {
		pass_head(filter,
			  out); /* Wrongly encoded text has such bytes, and most terminals go on showing it. */
	} else if (kind != OSC_UNDECIDED || filter->head_len == SEQUENCE_LIMIT) {
		filter->state = FILTER_DROPPING;
	}
}

/* Terminals ignore the other controls here. */
static void hold_byte(struct terminal_filter *filter, unsigned char byte, struct buf *out)
{
	if (byte == '\a') {
		judge_head(filter, true, out);
	} else if (ends_osc(byte)) {
		filter->state = FILTER_DROPPING;
	} else if (byte >= ' ' && byte != DELETE) {
		filter->head[filter->head_len++] = (char)byte;
		judge_head(filter, false, out);
	}
}

static void on_byte(struct terminal_filter *filter, unsigned char byte, struct buf *out)
{
	if (filter->state == FILTER_BETWEEN_CHUNKS)
		filter->state = FILTER_PASSING;
	if (filter->state == FILTER_HOLDING) {
		hold_byte(filter, byte, out);
		if (!ends_osc(byte))
			return;
	}
	if (filter->state == FILTER_PASSING)
		pass_byte(filter, byte, out);
	else if (ends_osc(byte))
		filter->state = FILTER_PASSING;
}

static void on_text(struct terminal_filter *filter, const char *text, size_t len, struct buf *out)
{
	/* screen gives up on a string long before this, and what follows is for the screen again. */
	enum { SCREEN_STRING_LIMIT = 4096 };
	size_t i = 0;
	while (i < len &&
	       (filter->state != FILTER_PASSING || filter->open >= OPEN_OSC || is_in_screens_string(filter))) {
		unsigned char byte = (unsigned char)text[i++];
		on_byte(filter, byte, out);
		if (is_in_screens_string(filter) && filter->state == FILTER_PASSING &&
		    ++filter->passthrough_len > SCREEN_STRING_LIMIT && byte < DELETE)
			close_string(filter, out);
	}
	buf_add(out, text + i, len - i);
}

/*
 * A passthrough must not end in an ESC, which whatever follows would complete. tmux halves the ESCs before a
 * terminator, so a power of two leaves none over. screen passes on all but the last.
 */
static unsigned terminator_escapes(const struct terminal_filter *filter, unsigned escapes)
{
	if (escapes > 1 && (filter->under_screen || !filter->has_doubled))
		return 1;
	while (escapes & (escapes - 1))
		escapes &= escapes - 1;
	return escapes;
}

/* Whether it ends the OSC itself, and not a passthrough around it, after which the OSC could go on. */
static bool terminates_osc(const struct terminal_filter *filter, const struct escape_token *sequence)
{
	struct introducer own = sequence->introducer;
	return is_terminator(sequence) && own.escapes == filter->introducer.escapes &&
	       own.is_utf8 == filter->introducer.is_utf8 && (own.escapes != 1 || !filter->in_passthrough);
}

/* Any sequence ends an OSC, unless that is sent through screen in chunks. Returns whether it is dropped too. */
static bool leave_osc(struct terminal_filter *filter, const struct escape_token *sequence, struct buf *out)
{
	if (filter->state == FILTER_BETWEEN_CHUNKS) {
		filter->state = *sequence->text == 'P' ? FILTER_DROPPING : FILTER_PASSING;
		return false;
	}
	bool is_own = terminates_osc(filter, sequence);
	if (filter->state == FILTER_HOLDING && is_own)
		judge_head(filter, true, out);
	if (filter->state == FILTER_PASSING)
		return false;
	bool ends_chunk = is_terminator(sequence) && filter->in_passthrough && filter->introducer.escapes == 1;
	filter->state = ends_chunk ? FILTER_BETWEEN_CHUNKS : FILTER_PASSING;
	return is_own || (is_terminator(sequence) && !filter->in_passthrough);
}

static void on_sequence(struct terminal_filter *filter, struct escape_token *sequence, struct buf *out)
{
	if (is_terminator(sequence))
		sequence->introducer.escapes = terminator_escapes(filter, sequence->introducer.escapes);
	if (filter->state != FILTER_PASSING && leave_osc(filter, sequence, out))
		return;
	if (*sequence->text == ']') {
		filter->state = FILTER_HOLDING;
		filter->introducer = sequence->introducer;
		filter->head_len = 0;
		filter->has_doubled |= filter->in_passthrough && sequence->introducer.escapes > 1;
	} else if (!sequence_is_forbidden(sequence->text, sequence->len)) {
		pass_sequence(filter, sequence, out);
	}
}

void terminal_filter_feed(struct terminal_filter *filter, const char *data, size_t len, struct buf *out)
{
	const char *end = data + len;
	for (const char *at = data; at < end;) {
		if (filter->state == FILTER_PASSING && !filter->open && !filter->in_passthrough) {
			const char *start = at;
			at = escape_parser_skip_drawing(&filter->parser, at, end);
			buf_add(out, start, (size_t)(at - start));
		}
		struct escape_token token;
		if (!escape_parser_next(&filter->parser, &at, end, &token))
			return;
		if (token.is_sequence)
			on_sequence(filter, &token, out);
		else
			on_text(filter, token.text, token.len, out);
	}
}

void terminal_filter_finish(struct terminal_filter *filter, struct buf *out)
{
	if (filter->open || filter->in_passthrough)
		close_string(filter, out);
	*filter = (struct terminal_filter){ filter->may_copy, filter->under_screen };
}

/* Knows the escape sequences with which terminals let a program reach the clipboard or read a title. Pure. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* text is a whole sequence, after its ESC. */
bool sequence_is_forbidden(const char *text, size_t len);

enum osc_kind {
	OSC_UNDECIDED,
	OSC_HARMLESS,
	OSC_COPIES,
	OSC_READS,
	OSC_MALFORMED, /* so that a terminal might take it for any of the others */
};

/*
 * Judges an operating system command by its first bytes, which hold no control. Unless it is undecided, nothing
 * that follows can change the result. A whole one is never undecided.
 */
enum osc_kind osc_judge(const char *head, bool is_whole);

/*
 * Relays between the user's terminal and the sandbox's own, so that nothing inside ever holds the user's. The
 * keyboard is ours only while the terminal is taken, that is, in raw mode. Until then it is shared with the rest of
 * a pipeline, and only a line that nobody else reads is passed on.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <termios.h>

#include "base/buf.h"
#include "run/log.h"
#include "run/loop.h"
#include "run/terminal_filter.h"

struct terminal {
	struct run_log *log;
	int keyboard; /* borrowed, like screen; -1 if no stream is a terminal */
	int screen;
	int screen_writer; /* the screen, opened again so as not to block where that is possible; or -1 */
	int master;
	bool has_hung_up; /* and the command is yet to be told */
	bool taken;
	bool shared;      /* lines may be passed on while it is not taken */
	bool interrupted; /* Ctrl-C was typed while it was taken, so the host sent no signal for it */
	int64_t line_due; /* when a line that still waits counts as nobody else's; or 0 */
	struct termios saved;
	struct buf typed;   /* read, and waiting for room inside */
	struct buf unshown; /* the same for the screen */
	struct terminal_filter filter;
};

/* Finds the terminal among the standard streams. may_copy lets the sandbox set its clipboard. */
struct terminal terminal_find(struct run_log *log, bool may_copy);

/* Takes the master, and makes the sandbox's terminal like the user's. Returns -1 with errno set. */
int terminal_connect(struct terminal *terminal, int master);
void terminal_copy_size(const struct terminal *terminal);

/* Whether the sandbox's terminal is as a shell leaves it for a command, so that no program is drawing on it. */
bool terminal_is_line_mode(const struct terminal *terminal);

bool terminal_in_foreground(const struct terminal *terminal);
void terminal_take(struct terminal *terminal);
void terminal_give_back(struct terminal *terminal);

void terminal_register(struct terminal *terminal, struct loop *loop);

/* Shows what the sandbox has written so far. */
void terminal_flush(struct terminal *terminal);

/* After a program that was drawing has been ended: leaves the alternate screen, and stops mouse reports. */
void terminal_reset_screen(struct terminal *terminal);
void terminal_free(struct terminal *terminal);

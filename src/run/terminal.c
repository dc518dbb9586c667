#include "run/terminal.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>

#include "sys/fd.h"

static int first_terminal(int a, int b, int c)
{
	return isatty(a) ? a : isatty(b) ? b : isatty(c) ? c : -1;
}

struct terminal terminal_find(struct record *record)
{
	return (struct terminal){ .record = record,
				  .keyboard = first_terminal(STDIN_FILENO, STDERR_FILENO, STDOUT_FILENO),
				  .screen = first_terminal(STDOUT_FILENO, STDERR_FILENO, STDIN_FILENO),
				  .master = -1 };
}

int terminal_connect(struct terminal *terminal, int master)
{
	struct termios modes;
	terminal->master = master;
	terminal_copy_size(terminal);
	/* In the background the modes are those of the shell's line editor, and the defaults serve better. */
	if (terminal_in_foreground(terminal) &&
	    (tcgetattr(terminal->keyboard, &modes) < 0 || tcsetattr(master, TCSANOW, &modes) < 0))
		return -1;
	return fcntl(master, F_SETFL, O_NONBLOCK);
}

void terminal_copy_size(const struct terminal *terminal)
{
	struct winsize size;
	if (terminal->master >= 0 && ioctl(terminal->screen, TIOCGWINSZ, &size) == 0)
		ioctl(terminal->master, TIOCSWINSZ, &size);
}

bool terminal_in_foreground(const struct terminal *terminal)
{
	/* A terminal that is not our controlling one has no background. */
	pid_t group = tcgetpgrp(terminal->keyboard);
	return group < 0 || group == getpgrp();
}

void terminal_take(struct terminal *terminal)
{
	if (terminal->master < 0 || (!terminal->taken && tcgetattr(terminal->keyboard, &terminal->saved) < 0))
		return;
	struct termios raw = terminal->saved;
	cfmakeraw(&raw);
	/* The rest of a pipeline still prints here, and expects its newlines to be translated. */
	if (terminal->screen != STDOUT_FILENO)
		raw.c_oflag = terminal->saved.c_oflag;
	terminal->taken = tcsetattr(terminal->keyboard, TCSADRAIN, &raw) == 0;
}

void terminal_give_back(struct terminal *terminal)
{
	if (terminal->taken && terminal_in_foreground(terminal))
		tcsetattr(terminal->keyboard, TCSADRAIN, &terminal->saved);
	terminal->taken = false;
}

/* Undoes the inner terminal's translation of newlines where the outer one will do it again. */
static size_t strip_returns(const struct terminal *terminal, char *data, size_t len)
{
	struct termios modes;
	if (terminal->taken && terminal->screen == STDOUT_FILENO)
		return len;
	if (tcgetattr(terminal->screen, &modes) < 0 || (modes.c_oflag & (OPOST | ONLCR)) != (OPOST | ONLCR))
		return len;

	size_t kept = 0;
	for (size_t i = 0; i < len; i++)
		if (data[i] != '\r' || i + 1 == len || data[i + 1] != '\n')
			data[kept++] = data[i];
	return kept;
}

/* Returns whether there may be more. */
static bool show(struct terminal *terminal)
{
	char chunk[16384];
	ssize_t got = read(terminal->master, chunk, sizeof(chunk));
	if (got <= 0) {
		if (got == 0 || errno != EAGAIN)
			close_fd(&terminal->master);
		return false;
	}
	record_add(terminal->record, chunk, (size_t)got);
	write_all(terminal->screen, chunk, strip_returns(terminal, chunk, (size_t)got));
	return true;
}

static void pass_typed(struct terminal *terminal)
{
	struct buf *typed = &terminal->typed;
	ssize_t written = write(terminal->master, typed->data, typed->len);
	if (written <= 0)
		return;
	memmove(typed->data, typed->data + written, typed->len - (size_t)written);
	buf_truncate(typed, typed->len - (size_t)written);
}

static bool read_keys(struct terminal *terminal)
{
	/* Another reader in the pipeline may have been quicker, and a read must not then wait. */
	char keys[4096];
	int waiting = 0;
	if (ioctl(terminal->keyboard, FIONREAD, &waiting) == 0 && waiting == 0)
		return true;
	ssize_t got = read(terminal->keyboard, keys, sizeof(keys));
	if (got > 0)
		buf_add(&terminal->typed, keys, (size_t)got);
	else if (got < 0 && errno == EBADF)
		terminal_give_back(terminal);
	return got > 0 || (got < 0 && errno != EIO);
}

void terminal_watch(const struct terminal *terminal, struct pollfd watched[2])
{
	bool listening = terminal->taken && terminal->master >= 0 && !terminal->typed.len;
	watched[0] = (struct pollfd){ .fd = listening ? terminal->keyboard : -1, .events = POLLIN };
	watched[1] = (struct pollfd){ .fd = terminal->master,
				      .events = terminal->typed.len ? POLLIN | POLLOUT : POLLIN };
}

bool terminal_relay(struct terminal *terminal, const struct pollfd watched[2])
{
	if (watched[0].revents && ((watched[0].revents & POLLHUP) || !read_keys(terminal))) {
		close_fd(&terminal->master);
		return false;
	}
	if (terminal->typed.len)
		pass_typed(terminal);
	if (watched[1].revents & ~POLLOUT)
		show(terminal);
	return true;
}

void terminal_flush(struct terminal *terminal)
{
	/* Bounded, since a process that was not stopped may write for ever; a terminal buffers far less than this.
	 */
	enum { CHUNK_LIMIT = 256 };
	for (int i = 0; i < CHUNK_LIMIT && terminal->master >= 0 && show(terminal); i++)
		continue;
}

void terminal_free(struct terminal *terminal)
{
	terminal_flush(terminal);
	terminal_give_back(terminal);
	close_fd(&terminal->master);
	buf_free(&terminal->typed);
}

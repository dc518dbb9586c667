#include "run/terminal.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/sys/clock.h"
#include "base/sys/fd.h"
#include "base/text.h"

/* The milliseconds that other readers of the keyboard get to take a line. */
enum { LINE_DELAY = 100 };

static int first_terminal(int a, int b, int c)
{
	return isatty(a) ? a : isatty(b) ? b : isatty(c) ? c : -1;
}

/* Over ssh only TERM is left, which tmux may set to this too. */
static bool may_be_screen(void)
{
	const char *name = getenv("TERM");
	return getenv("STY") || (name && text_after(name, "screen") && !getenv("TMUX"));
}

struct terminal terminal_find(struct run_log *log, bool may_copy)
{
	return (struct terminal){ .log = log,
				  .keyboard = first_terminal(STDIN_FILENO, STDERR_FILENO, STDOUT_FILENO),
				  .screen = first_terminal(STDOUT_FILENO, STDERR_FILENO, STDIN_FILENO),
				  .screen_writer = -1,
				  .master = -1,
				  .filter = { may_copy, may_be_screen() } };
}

/*
 * A screen that has stalled, as over a lost ssh connection, must not keep the run from answering --enter or
 * --abort. O_NONBLOCK on the descriptor that we were given would also affect the user's shell.
 */
static int reopen_nonblocking(int screen)
{
	unsigned given;
	unsigned opened;
	AUTO_FREE char *path = fd_path(screen);
	AUTO_FD int fd = open(path, (fcntl(screen, F_GETFL) & O_ACCMODE) | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	bool is_same = ioctl(screen, TIOCGDEV, &given) == 0 && ioctl(fd, TIOCGDEV, &opened) == 0 && given == opened;
	return is_same ? take_fd(&fd) : dup_fd(screen);
}

int terminal_connect(struct terminal *terminal, int master)
{
	struct termios modes;
	terminal->master = master;
	terminal->screen_writer = reopen_nonblocking(terminal->screen);
	terminal->shared = terminal->keyboard == STDIN_FILENO;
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

bool terminal_is_line_mode(const struct terminal *terminal)
{
	struct termios modes;
	return tcgetattr(terminal->master, &modes) == 0 && (modes.c_lflag & ICANON);
}

bool terminal_in_foreground(const struct terminal *terminal)
{
	/* A terminal that is not our controlling one has no background. */
	pid_t group = tcgetpgrp(terminal->keyboard);
	return group < 0 || group == getpgrp();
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

/* Writes what fd takes now, and keeps the rest. */
static ssize_t write_some(int fd, struct buf *pending)
{
	ssize_t written = write(fd, pending->data, pending->len);
	if (written > 0) {
		memmove(pending->data, pending->data + written, pending->len - (size_t)written);
		buf_truncate(pending, pending->len - (size_t)written);
	}
	return written;
}

/* Returns whether there may be more. */
static bool read_output(struct terminal *terminal)
{
	char chunk[16384];
	ssize_t got = read(terminal->master, chunk, sizeof(chunk));
	if (got <= 0) {
		if (got == 0 || errno != EAGAIN)
			close_fd(&terminal->master);
		return false;
	}
	run_log_add(terminal->log, chunk, (size_t)got);
	terminal_filter_feed(&terminal->filter, chunk, strip_returns(terminal, chunk, (size_t)got),
			     &terminal->unshown);
	return true;
}

static bool read_keys(struct terminal *terminal)
{
	/* Another reader in the pipeline may have been quicker, and a read must not then wait. */
	char keys[4096];
	int waiting = 0;
	if (ioctl(terminal->keyboard, FIONREAD, &waiting) == 0 && waiting == 0)
		return true;
	ssize_t got = read(terminal->keyboard, keys, sizeof(keys));
	if (got > 0) {
		buf_add(&terminal->typed, keys, (size_t)got);
		terminal->interrupted |= memchr(keys, terminal->saved.c_cc[VINTR], (size_t)got) != NULL;
	} else if (got < 0 && errno == EBADF) {
		terminal_give_back(terminal);
	}
	return got > 0 || (got < 0 && errno != EIO);
}

/* The user's terminal has echoed the line already. */
static void pass_unechoed(struct terminal *terminal)
{
	struct termios modes;
	AUTO_FD int slave = ioctl(terminal->master, TIOCGPTPEER, O_RDONLY | O_NOCTTY | O_CLOEXEC);
	if (slave < 0 || tcgetattr(terminal->master, &modes) < 0)
		return;
	struct termios silent = modes;
	silent.c_lflag &= ~(tcflag_t)ECHO;
	tcsetattr(terminal->master, TCSANOW, &silent);
	write_some(terminal->master, &terminal->typed);
	fd_is_ready(slave, 0); /* Makes the kernel take the input in now. */
	tcsetattr(terminal->master, TCSANOW, &modes);
}

/*
 * A command that polls before it reads never asks for the keyboard, so it is given a line to find. A pager or a
 * password prompt has changed the terminal's modes, and keeps its input however late it reads. Returns whether
 * there may be more.
 */
static bool take_unread_line(struct terminal *terminal)
{
	struct termios modes;
	if (!fd_is_ready(terminal->keyboard, 0) || !terminal_in_foreground(terminal) ||
	    tcgetattr(terminal->keyboard, &modes) < 0 || (modes.c_lflag & (ICANON | ECHO)) != (ICANON | ECHO))
		return false;
	char line[4096];
	ssize_t got = read(terminal->keyboard, line, sizeof(line));
	if (got < 0) {
		terminal->shared = false;
		return false;
	}
	buf_add(&terminal->typed, line, (size_t)got);
	if (!got || line[got - 1] != '\n')
		buf_add(&terminal->typed, &modes.c_cc[VEOF], 1);
	pass_unechoed(terminal);
	return !terminal->typed.len;
}

void terminal_take(struct terminal *terminal)
{
	if (terminal->master < 0 || (!terminal->taken && tcgetattr(terminal->keyboard, &terminal->saved) < 0))
		return;
	/* The change of modes would turn a Ctrl-D that was typed ahead into a NUL. */
	while (take_unread_line(terminal))
		continue;
	struct termios raw = terminal->saved;
	cfmakeraw(&raw);
	/* The rest of a pipeline still prints here, and expects its newlines to be translated. */
	if (terminal->screen != STDOUT_FILENO)
		raw.c_oflag = terminal->saved.c_oflag;
	terminal->taken = tcsetattr(terminal->keyboard, TCSADRAIN, &raw) == 0;
	terminal->line_due = 0;
}

static bool wants_keys(const void *data)
{
	const struct terminal *terminal = data;
	bool ours = terminal->taken || (terminal->shared && !terminal->line_due);
	return ours && terminal->master >= 0 && !terminal->typed.len;
}

static void on_keys(void *data, struct event event)
{
	struct terminal *terminal = data;
	if (!event.revents) {
		if (terminal->master >= 0)
			take_unread_line(terminal);
	} else if (!terminal->taken) {
		terminal->shared = event.revents == POLLIN;
		terminal->line_due = terminal->shared ? clock_milliseconds() + LINE_DELAY : 0;
	} else if ((event.revents & POLLHUP) || !read_keys(terminal)) {
		close_fd(&terminal->master);
		terminal->has_hung_up = true;
	} else if (terminal->typed.len) {
		write_some(terminal->master, &terminal->typed);
	}
}

static bool has_typed(const void *data)
{
	return ((const struct terminal *)data)->typed.len;
}

static void on_room_inside(void *data, struct event event)
{
	write_some(event.fd, &((struct terminal *)data)->typed);
}

static bool has_unshown(const void *data)
{
	return ((const struct terminal *)data)->unshown.len;
}

static void on_room_on_screen(void *data, struct event event)
{
	struct terminal *terminal = data;
	if (write_some(terminal->screen_writer, &terminal->unshown) < 0 && errno != EAGAIN && errno != EINTR)
		buf_truncate(&terminal->unshown, 0);
}

static bool wants_output(const void *data)
{
	return !has_unshown(data);
}

static void on_output(void *data, struct event event)
{
	enum { CHUNK_LIMIT = 8 };
	for (int i = 0; i < CHUNK_LIMIT && wants_output(data) && read_output(data); i++)
		if (has_unshown(data))
			on_room_on_screen(data, event);
}

void terminal_register(struct terminal *self, struct loop *loop)
{
	loop_add(loop, (struct handler){ on_keys, self, &self->keyboard, &self->line_due, POLLIN, wants_keys });
	loop_add(loop, (struct handler){ on_room_inside, self, &self->master, NULL, POLLOUT, has_typed });
	loop_add(loop, (struct handler){ on_output, self, &self->master, NULL, POLLIN, wants_output });
	loop_add(loop,
		 (struct handler){ on_room_on_screen, self, &self->screen_writer, NULL, POLLOUT, has_unshown });
}

static void show_all(struct terminal *terminal)
{
	write_all(terminal->screen, terminal->unshown.data, terminal->unshown.len);
	buf_truncate(&terminal->unshown, 0);
}

void terminal_flush(struct terminal *terminal)
{
	/* A process that was not stopped may write for ever. A terminal buffers far less than this. */
	enum { CHUNK_LIMIT = 256 };
	show_all(terminal);
	for (int i = 0; i < CHUNK_LIMIT && terminal->master >= 0 && read_output(terminal); i++)
		show_all(terminal);
}

static void finish_output(struct terminal *terminal)
{
	terminal_flush(terminal);
	terminal_filter_finish(&terminal->filter, &terminal->unshown);
	show_all(terminal);
}

void terminal_reset_screen(struct terminal *terminal)
{
	static const char reset[] = "\033[?1049l\033[?25h\033[?1000l\033[?1002l\033[?1003l\033[?1006l\033[?2004l";
	if (!terminal->taken || terminal_is_line_mode(terminal))
		return;
	finish_output(terminal);
	write_all(terminal->screen, reset, strlen(reset));
}

void terminal_free(struct terminal *terminal)
{
	finish_output(terminal);
	terminal_give_back(terminal);
	close_fd(&terminal->master);
	close_fd(&terminal->screen_writer);
	buf_free(&terminal->typed);
	buf_free(&terminal->unshown);
}

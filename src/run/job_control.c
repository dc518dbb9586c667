#include "run/job_control.h"

#include <sys/signalfd.h>

#include "base/sys/clock.h"
#include "base/sys/process.h"

void job_control_defer_abort(void)
{
	sigset_t only;
	sigemptyset(&only);
	sigaddset(&only, SIGNAL_ABORT);
	sigprocmask(SIG_BLOCK, &only, NULL);
}

int job_control_start(struct job_control *self, struct terminal *terminal, int socket, struct error *err)
{
	static const int handled[] = { SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,  SIGUSR1, SIGUSR2,
				       SIGALRM, SIGTSTP, SIGCONT, SIGWINCH, SIGCHLD };
	self->terminal = terminal;
	self->socket = socket;
	self->wants_keyboard = terminal->keyboard == STDIN_FILENO && terminal->screen == STDOUT_FILENO;
	sigemptyset(&self->handled);
	for (size_t i = 0; i < ARRAY_LEN(handled); i++)
		sigaddset(&self->handled, handled[i]);

	/*
	 * These stay blocked: a closed pipe or a file size limit is an error, and a late abort has nothing to do.
	 */
	sigset_t caught = self->handled;
	sigaddset(&caught, SIGNAL_ABORT);
	sigset_t blocked = caught;
	sigaddset(&blocked, SIGPIPE);
	sigaddset(&blocked, SIGXFSZ);
	self->signals = signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK);
	if (self->signals < 0 || sigprocmask(SIG_BLOCK, &blocked, NULL) < 0)
		return fail_errno(err, "cannot catch signals");
	return 0;
}

bool job_control_claim_terminal(struct job_control *self)
{
	if (self->wants_keyboard && terminal_in_foreground(self->terminal))
		terminal_take(self->terminal);
	else
		terminal_give_back(self->terminal);
	return self->terminal->taken;
}

static void pass_on(const struct job_control *self, int signal, bool to_group)
{
	message_send(self->socket, (struct message){ MESSAGE_SIGNAL, 0, signal, to_group ? FLAG_GROUP : 0 }, NULL,
		     0);
}

/* The sandbox's terminal tells only its foreground. */
static void resize(const struct job_control *self)
{
	terminal_copy_size(self->terminal);
	if (!self->terminal->taken)
		pass_on(self, SIGWINCH, true);
}

static void resume(struct job_control *self)
{
	self->only_command_stopped = false;
	terminal_copy_size(self->terminal);
	uint32_t flags = job_control_claim_terminal(self) ? FLAG_FOREGROUND : 0;
	message_send(self->socket, (struct message){ .type = MESSAGE_RESUME, .flags = flags }, NULL, 0);
}

static void hang_up(const struct job_control *self)
{
	pass_on(self, SIGHUP, true);
	pass_on(self, SIGCONT, true);
}

/* An interactive shell ignores SIGTERM, and gets the hang-up when half its time is over. */
static const int end_signals[] = { SIGTERM, SIGHUP, SIGKILL };

static void send_next_end_signal(struct job_control *self)
{
	self->due = clock_milliseconds() + END_GRACE_MILLISECONDS / 2;
	pass_on(self, end_signals[self->signals_sent++], true);
	pass_on(self, SIGCONT, true);
}

void job_control_abort(struct job_control *self)
{
	if (!self->signals_sent)
		send_next_end_signal(self);
}

static void on_deadline(void *data, struct event event)
{
	struct job_control *self = data;
	self->timed_out |= !self->signals_sent;
	if (self->signals_sent < ARRAY_LEN(end_signals))
		send_next_end_signal(self);
	else /* Init is stopped, or the command waits for an overlay's daemon. The sandbox's end sees to both. */
		loop_end(event.loop, 128 + SIGKILL);
}

static void pass_on_hang_up(void *data, struct event event)
{
	struct job_control *self = data;
	if (self->terminal->has_hung_up)
		hang_up(self);
	self->terminal->has_hung_up = false;
}

void job_control_register(struct job_control *self, struct loop *loop)
{
	loop_add(loop, (struct handler){ pass_on_hang_up, self });
	loop_add(loop, (struct handler){ on_deadline, self, .due = &self->due });
}

int job_control_on_signal(struct job_control *self)
{
	struct signalfd_siginfo info;
	if (read(self->signals, &info, sizeof(info)) != sizeof(info))
		return 0;

	int signal = (int)info.ssi_signo;
	self->stop_requested |= signal == SIGTSTP;
	if (signal == SIGNAL_ABORT)
		job_control_abort(self);
	else if (signal == SIGWINCH)
		resize(self);
	else if (signal == SIGCONT)
		resume(self);
	else if (signal != SIGCHLD) /* What a terminal sends goes to a whole group. */
		pass_on(self, signal,
			signal == SIGINT || signal == SIGQUIT || signal == SIGTSTP || signal == SIGHUP);

	/*
	 * The sender sees agentwrap running, and cannot know that its signal would wait for a SIGCONT. With no
	 * terminal the command may have stopped alone, and the news may still be on its way.
	 */
	bool may_be_stopped = self->only_command_stopped || (self->terminal->keyboard < 0 && !self->stop_requested);
	if (may_be_stopped && (signal == SIGTERM || signal == SIGHUP || signal == SIGINT))
		resume(self);
	return signal;
}

/* Stops agentwrap's whole group, as the terminal would have. False if no shell is there to continue it. */
static bool stop_self(int signal)
{
	sigset_t only;
	sigset_t before;
	sigemptyset(&only);
	sigaddset(&only, signal);
	pthread_sigmask(SIG_BLOCK, &only, &before);
	kill(0, signal);
	pthread_sigmask(SIG_UNBLOCK, &only, NULL);
	pthread_sigmask(SIG_SETMASK, &before, NULL);

	sigset_t pending;
	return sigpending(&pending) == 0 && sigismember(&pending, SIGCONT);
}

void job_control_on_stop(struct job_control *self, int signal)
{
	struct terminal *terminal = self->terminal;
	/* With no terminal nobody would continue us, while something inside may well continue the command. */
	self->only_command_stopped = self->signals_sent || (terminal->keyboard < 0 && !self->stop_requested);
	if (self->only_command_stopped)
		return;
	self->stop_requested = false;

	bool needs_keyboard = signal == SIGTTIN || signal == SIGTTOU;
	self->wants_keyboard |= needs_keyboard;
	terminal_flush(terminal);
	if (needs_keyboard && terminal_in_foreground(terminal)) {
		resume(self);
		return;
	}

	terminal_give_back(terminal);
	pid_t answering = self->control ? control_fork_while_suspended(self->control) : -1;
	bool was_continued = stop_self(needs_keyboard ? signal : SIGTSTP);
	process_end(&answering);
	if (was_continued)
		return;
	if (needs_keyboard)
		hang_up(self);
	else
		resume(self);
}

void job_control_free(struct job_control *self)
{
	if (self->signals < 0)
		return;
	for (struct signalfd_siginfo late; read(self->signals, &late, sizeof(late)) > 0;)
		continue;
	close_fd(&self->signals);
	pthread_sigmask(SIG_UNBLOCK, &self->handled, NULL);
}

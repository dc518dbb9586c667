#include "run/job_control.h"

#include <sys/signalfd.h>

#include "base/sys/clock.h"
#include "sandbox/message.h"

void job_control_defer_abort(void)
{
	sigset_t only;
	sigemptyset(&only);
	sigaddset(&only, SIGNAL_ABORT);
	sigprocmask(SIG_BLOCK, &only, NULL);
}

int job_control_start(struct job_control *control, struct terminal *terminal, int socket)
{
	static const int handled[] = { SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,  SIGUSR1, SIGUSR2,
				       SIGALRM, SIGTSTP, SIGCONT, SIGWINCH, SIGCHLD };
	control->terminal = terminal;
	control->socket = socket;
	control->wants_keyboard = terminal->keyboard == STDIN_FILENO && terminal->screen == STDOUT_FILENO;
	sigemptyset(&control->handled);
	for (size_t i = 0; i < ARRAY_LEN(handled); i++)
		sigaddset(&control->handled, handled[i]);

	/*
	 * These stay blocked: a closed pipe or a file size limit is an error, and a late abort has
	 * nothing to do.
	 */
	sigset_t heard = control->handled;
	sigaddset(&heard, SIGNAL_ABORT);
	sigset_t blocked = heard;
	sigaddset(&blocked, SIGPIPE);
	sigaddset(&blocked, SIGXFSZ);
	control->signals = signalfd(-1, &heard, SFD_CLOEXEC | SFD_NONBLOCK);
	return control->signals < 0 ? -1 : sigprocmask(SIG_BLOCK, &blocked, NULL);
}

bool job_control_claim_terminal(struct job_control *control)
{
	if (control->wants_keyboard && terminal_in_foreground(control->terminal))
		terminal_take(control->terminal);
	else
		terminal_give_back(control->terminal);
	return control->terminal->taken;
}

static void pass_on(const struct job_control *control, int signal, bool to_group)
{
	message_send(control->socket, (struct message){ MESSAGE_SIGNAL, 0, signal, to_group ? FLAG_GROUP : 0 },
		     NULL, 0);
}

/* The sandbox's terminal tells only its foreground. */
static void resize(const struct job_control *control)
{
	terminal_copy_size(control->terminal);
	if (!control->terminal->taken)
		pass_on(control, SIGWINCH, true);
}

static void resume(struct job_control *control)
{
	control->stopped_unseen = false;
	terminal_copy_size(control->terminal);
	uint32_t flags = job_control_claim_terminal(control) ? FLAG_FOREGROUND : 0;
	message_send(control->socket, (struct message){ .type = MESSAGE_RESUME, .flags = flags }, NULL, 0);
}

void job_control_hang_up(const struct job_control *control)
{
	pass_on(control, SIGHUP, true);
	pass_on(control, SIGCONT, true);
}

/* An interactive shell ignores SIGTERM, and gets the hang-up when half its time is over. */
static void end_command(struct job_control *control)
{
	static const int steps[] = { SIGTERM, SIGHUP, SIGKILL };
	control->ignored = control->end_steps == ARRAY_LEN(steps);
	control->due = control->ignored ? 0 : clock_milliseconds() + END_GRACE_MILLISECONDS / 2;
	if (control->ignored)
		return;
	pass_on(control, steps[control->end_steps++], true);
	pass_on(control, SIGCONT, true);
}

void job_control_on_time(struct job_control *control)
{
	if (!control->due || clock_timeout(control->due))
		return;
	control->timed_out |= !control->end_steps;
	end_command(control);
}

int job_control_on_signal(struct job_control *control)
{
	struct signalfd_siginfo info;
	if (read(control->signals, &info, sizeof(info)) != sizeof(info))
		return 0;

	int signal = (int)info.ssi_signo;
	control->stop_requested |= signal == SIGTSTP;
	if (signal == SIGNAL_ABORT && !control->end_steps)
		end_command(control);
	else if (signal == SIGWINCH)
		resize(control);
	else if (signal == SIGCONT)
		resume(control);
	else if (signal != SIGCHLD && signal != SIGNAL_ABORT) /* What a terminal sends goes to a whole group. */
		pass_on(control, signal,
			signal == SIGINT || signal == SIGQUIT || signal == SIGTSTP || signal == SIGHUP);

	/* The sender sees agentwrap running, and cannot know that its signal would wait for a SIGCONT. */
	if (control->stopped_unseen && (signal == SIGTERM || signal == SIGHUP || signal == SIGINT))
		resume(control);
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

void job_control_on_stop(struct job_control *control, int signal)
{
	struct terminal *terminal = control->terminal;
	/* With no terminal nobody would continue us, while something inside may well continue the command. */
	control->stopped_unseen = control->end_steps || (terminal->keyboard < 0 && !control->stop_requested);
	if (control->stopped_unseen)
		return;
	control->stop_requested = false;

	bool needs_keyboard = signal == SIGTTIN || signal == SIGTTOU;
	control->wants_keyboard |= needs_keyboard;
	terminal_flush(terminal);
	if (needs_keyboard && terminal_in_foreground(terminal)) {
		resume(control);
		return;
	}

	terminal_give_back(terminal);
	if (stop_self(needs_keyboard ? signal : SIGTSTP))
		return;
	if (needs_keyboard)
		job_control_hang_up(control);
	else
		resume(control);
}

void job_control_free(struct job_control *control)
{
	if (control->signals < 0)
		return;
	for (struct signalfd_siginfo late; read(control->signals, &late, sizeof(late)) > 0;)
		continue;
	close_fd(&control->signals);
	pthread_sigmask(SIG_UNBLOCK, &control->handled, NULL);
}

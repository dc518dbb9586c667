#include "sandbox/jobs.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/sys/clock.h"
#include "base/sys/process.h"
#include "sandbox/attach.h"
#include "sandbox/overlay/rename_dir.h"
#include "sandbox/overlay/rename_hook.h"
#include "sandbox/spawn.h"

struct jobs {
	int socket;
	int children; /* a signalfd */
	int moves;    /* borrowed */
	int terminal;
	int entrance;
	int drains[2];
	pid_t parked; /* the group that had the terminal when its job stopped */
	int64_t due;  /* for a sweep; or 0 */
	VEC(struct job) all;
	VEC(pid_t) guests;
};

#define JOBS_INIT(peer, mover)                                                                                  \
	{                                                                                                       \
		.socket = (peer), .children = -1, .moves = (mover), .terminal = -1, .entrance = -1, .drains = { \
			-1,                                                                                     \
			-1                                                                                      \
		}                                                                                               \
	}

static void jobs_free(struct jobs *jobs)
{
	vec_each(job, &jobs->all)
		close_fd(&job->listener);
	free(jobs->all.items);
	free(jobs->guests.items);
	close_fd(&jobs->children);
	close_fd(&jobs->terminal);
	close_fd(&jobs->entrance);
	close_fd(&jobs->drains[0]);
	close_fd(&jobs->drains[1]);
}

/* Init leads the session, so that a job's group is no orphan and can be stopped. */
static int open_terminal(struct jobs *jobs, struct error *err)
{
	AUTO_FD int master = open("/dev/pts/ptmx", O_RDWR | O_NOCTTY | O_CLOEXEC);
	if (master < 0 || unlockpt(master) < 0 ||
	    replace_fd(&jobs->terminal, ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC)) < 0 ||
	    ioctl(jobs->terminal, TIOCSCTTY, 0) < 0 ||
	    message_send(jobs->socket, (struct message){ .type = MESSAGE_TERMINAL },
			 (int[]){ master, jobs->terminal }, 2) < 0)
		return fail_errno(err, "cannot open a terminal in the sandbox");
	return 0;
}

static int spawn(struct jobs *jobs, const struct envelope *request, struct error *err)
{
	struct job job;
	struct message answer;
	if (job_spawn(&job, request, jobs->terminal, jobs->moves != MOVES_NONE, &answer, err) < 0)
		return -1;
	if (answer.type == MESSAGE_STARTED)
		vec_push(&jobs->all, job);
	else
		close_fd(&job.listener);
	message_send(jobs->socket, answer, NULL, 0);
	return 0;
}

static void resume(struct jobs *jobs, const struct job *job, bool foreground)
{
	bool ours = foreground && tcgetpgrp(jobs->terminal) == getpgrp();
	if (ours && (jobs->parked <= 1 || tcsetpgrp(jobs->terminal, jobs->parked) < 0))
		tcsetpgrp(jobs->terminal, job->pid);
	if (kill(-job->pid, SIGCONT) < 0)
		kill(job->pid, SIGCONT);
}

static void direct(struct jobs *jobs, struct message message)
{
	vec_each(job, &jobs->all) {
		if (job->number != message.job || !job->pid)
			continue;
		if (message.type == MESSAGE_RESUME)
			resume(jobs, job, message.flags & FLAG_FOREGROUND);
		else if (!(message.flags & FLAG_GROUP) || kill(-job->pid, message.value) < 0)
			kill(job->pid, message.value);
	}
}

/* As a shell does, init takes the terminal back from a stopped job. */
static void park(struct jobs *jobs)
{
	pid_t foreground = tcgetpgrp(jobs->terminal);
	if (foreground > 0 && foreground != getpgrp()) {
		jobs->parked = foreground;
		tcsetpgrp(jobs->terminal, getpgrp());
	}
}

static void announce(struct jobs *jobs, struct job *job, int status, uint32_t flags)
{
	struct message news = { .type = MESSAGE_EXITED, .job = job->number };
	if (WIFSTOPPED(status)) {
		news.type = MESSAGE_STOPPED;
		news.value = WSTOPSIG(status);
		park(jobs);
	} else {
		news.value = process_exit_code(status);
		bool is_last = waitid(P_ALL, 0, &(siginfo_t){ 0 }, WEXITED | WNOHANG | WNOWAIT | __WALL) < 0;
		jobs->due = 0;
		news.flags = flags | (WIFSIGNALED(status) ? FLAG_KILLED : 0) | (is_last ? FLAG_LAST : 0);
		job->pid = 0;
	}
	message_send(jobs->socket, news, NULL, 0);
}

/* A guest cannot block SIGSTOP, and while it is stopped it serves nobody. */
static void tend_guest(struct jobs *jobs, pid_t pid, int status)
{
	vec_each(guest, &jobs->guests) {
		if (*guest != pid)
			continue;
		if (WIFSTOPPED(status))
			kill(pid, SIGCONT);
		else
			*guest = jobs->guests.items[--jobs->guests.len];
		return;
	}
}

static void reap(struct jobs *jobs)
{
	struct signalfd_siginfo signal;
	if (read(jobs->children, &signal, sizeof(signal)) < 0)
		return;
	int status;
	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL)) > 0;) {
		tend_guest(jobs, pid, status);
		vec_each(job, &jobs->all)
			if (job->pid == pid)
				announce(jobs, job, status, 0);
	}
}

/* Init can name all its descendants at once. A guest has one job at a time. */
static void sweep(struct jobs *jobs)
{
	jobs->due = 0;
	if (getpid() == 1) {
		kill(-1, SIGKILL);
		return;
	}
	struct job *job = jobs->all.len ? vec_last(&jobs->all) : NULL;
	if (job && job->pid)
		announce(jobs, job, attach_kill_all(job->pid), FLAG_KILLED_ALL);
}

enum turn { TURN_LAST, TURN_TAKEN, TURN_GUEST_WAITS };

static int obey(struct jobs *jobs, struct error *err)
{
	AUTO(envelope) request = ENVELOPE_INIT;
	int received = message_receive(jobs->socket, &request, err);
	if (received <= 0)
		return received;

	switch (request.message.type) {
	case MESSAGE_OPEN_TERMINAL:
		return open_terminal(jobs, err) < 0 ? -1 : TURN_TAKEN;
	case MESSAGE_SPAWN:
		return spawn(jobs, &request, err) < 0 ? -1 : TURN_TAKEN;
	case MESSAGE_SIGNAL:
	case MESSAGE_RESUME:
		direct(jobs, request.message);
		return TURN_TAKEN;
	case MESSAGE_ADMIT:
		replace_fd(&jobs->entrance, take_fd(&request.fds[0]));
		return TURN_TAKEN;
	case MESSAGE_KILL_ALL:
		sweep(jobs);
		return TURN_TAKEN;
	case MESSAGE_DEADLINE:
		if (jobs->all.len && vec_last(&jobs->all)->pid)
			jobs->due = clock_milliseconds() + request.message.value * 1000L;
		return TURN_TAKEN;
	case MESSAGE_DRAIN:
		replace_fd(&jobs->drains[0], take_fd(&request.fds[0]));
		replace_fd(&jobs->drains[1], take_fd(&request.fds[1]));
		return TURN_TAKEN;
	default:
		return fail_out_of_turn(received, err);
	}
}

static void drain(int *pipe)
{
	char chunk[16384];
	if (read(*pipe, chunk, sizeof(chunk)) <= 0)
		close_fd(pipe);
}

static void forget_finished(struct jobs *jobs)
{
	size_t kept = 0;
	vec_each(job, &jobs->all)
		if (job->pid || job->listener >= 0)
			jobs->all.items[kept++] = *job;
	jobs->all.len = kept;
}

static int take_turn(struct jobs *jobs, struct error *err)
{
	enum { CHILDREN, SUPERVISOR, ENTRANCE, DRAINS, LISTENERS = DRAINS + ARRAY_LEN(jobs->drains) };
	size_t count = jobs->all.len;
	AUTO_FREE struct pollfd *watched = xcalloc(LISTENERS + count, sizeof(*watched));
	watched[CHILDREN] = (struct pollfd){ .fd = jobs->children, .events = POLLIN };
	watched[SUPERVISOR] = (struct pollfd){ .fd = jobs->socket, .events = POLLIN };
	watched[ENTRANCE] = (struct pollfd){ .fd = jobs->entrance, .events = POLLIN };
	for (size_t i = 0; i < ARRAY_LEN(jobs->drains); i++)
		watched[DRAINS + i] = (struct pollfd){ .fd = jobs->drains[i], .events = POLLIN };
	for (size_t i = 0; i < count; i++)
		watched[LISTENERS + i] = (struct pollfd){ .fd = jobs->all.items[i].listener, .events = POLLIN };
	if (TEMP_FAILURE_RETRY(poll(watched, LISTENERS + count, clock_timeout(jobs->due))) < 0)
		return fail_errno(err, "init cannot wait");

	for (size_t i = 0; i < count; i++) {
		if (watched[LISTENERS + i].revents & POLLIN)
			rename_hook_serve(watched[LISTENERS + i].fd, jobs->moves);
		else if (watched[LISTENERS + i].revents)
			close_fd(&jobs->all.items[i].listener);
	}
	for (size_t i = 0; i < ARRAY_LEN(jobs->drains); i++)
		if (watched[DRAINS + i].revents)
			drain(&jobs->drains[i]);
	if (watched[CHILDREN].revents)
		reap(jobs);
	if (!clock_timeout(jobs->due))
		sweep(jobs);
	forget_finished(jobs);
	if (watched[SUPERVISOR].revents)
		return obey(jobs, err);
	return watched[ENTRANCE].revents ? TURN_GUEST_WAITS : TURN_TAKEN;
}

static int watch_children(struct jobs *jobs, struct error *err)
{
	sigset_t signals;
	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	jobs->children = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	sigaddset(&signals, SIGTTOU);
	if (jobs->children < 0 || sigprocmask(SIG_BLOCK, &signals, NULL) < 0)
		return fail_errno(err, "init cannot watch its children");
	return 0;
}

/* When the guest has left, its jobs get a hang-up. What outlives that still needs its renames served. */
static _Noreturn void serve_guest(int socket, int moves)
{
	struct error err = { 0 };
	struct jobs jobs = JOBS_INIT(socket, moves);
	int turn = watch_children(&jobs, &err) < 0 ? -1 : TURN_TAKEN;
	while (turn > 0)
		turn = take_turn(&jobs, &err);
	if (turn < 0)
		message_send_error(socket, &err);

	close_fd(&jobs.socket);
	close_fd(&jobs.terminal);
	direct(&jobs, (struct message){ MESSAGE_SIGNAL, 0, SIGHUP, FLAG_GROUP });
	direct(&jobs, (struct message){ MESSAGE_SIGNAL, 0, SIGCONT, FLAG_GROUP });
	while ((jobs.all.len || jobs.drains[0] >= 0 || jobs.drains[1] >= 0) && take_turn(&jobs, &err) > 0)
		continue;
	_exit(0);
}

int jobs_serve(int socket, int moves, const struct plan *plan, struct error *err)
{
	AUTO(jobs) jobs = JOBS_INIT(socket, moves);
	int turn = watch_children(&jobs, err) < 0 ? -1 : TURN_TAKEN;
	while (turn > 0) {
		turn = take_turn(&jobs, err);
		int theirs;
		pid_t guest = turn == TURN_GUEST_WAITS ? attach_accept(jobs.entrance, moves, plan, &theirs) : -1;
		if (guest == 0)
			serve_guest(theirs, moves);
		if (guest > 0)
			vec_push(&jobs.guests, guest);
	}
	return turn;
}

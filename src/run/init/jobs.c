#include "run/init/jobs.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/sys/clock.h"
#include "base/sys/process.h"
#include "run/init/attach.h"
#include "run/init/seccomp_notify.h"
#include "run/init/spawn.h"
#include "sandbox/init_config.h"

struct jobs {
	int socket;   /* to the supervisor, or to an attached client */
	int children; /* a signalfd */
	int renames;  /* borrowed */
	int terminal;
	int drains[2];       /* pipes whose contents are thrown away */
	pid_t stopped_group; /* the group that had the terminal when its job stopped */
	int64_t kill_due;    /* or 0 */
	VEC(struct job) all;
	VEC(pid_t) attach_processes;
};

static void jobs_free(struct jobs *jobs)
{
	vec_each(job, &jobs->all)
		close_fd(&job->listener);
	free(jobs->all.items);
	free(jobs->attach_processes.items);
	close_fd(&jobs->children);
	close_fd(&jobs->terminal);
	close_fd(&jobs->drains[0]);
	close_fd(&jobs->drains[1]);
}

/*
 * Prevents a job from typing into the user's terminal, or reading it after the run: it gets one of the sandbox's
 * own. Init leads the session, so that a job's group is no orphan and can be stopped.
 */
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
	if (job_spawn(&job, request, jobs->terminal, jobs->renames != RENAMES_NONE, &answer, err) < 0)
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
	if (ours && (jobs->stopped_group <= 1 || tcsetpgrp(jobs->terminal, jobs->stopped_group) < 0))
		tcsetpgrp(jobs->terminal, job->pid);
	if (kill(-job->pid, SIGCONT) < 0)
		kill(job->pid, SIGCONT);
}

static void signal_job(struct jobs *jobs, struct message message)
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
static void reclaim_terminal(struct jobs *jobs)
{
	pid_t foreground = tcgetpgrp(jobs->terminal);
	if (foreground > 0 && foreground != getpgrp()) {
		jobs->stopped_group = foreground;
		tcsetpgrp(jobs->terminal, getpgrp());
	}
}

static void report_status(struct jobs *jobs, struct job *job, int status, uint32_t flags)
{
	struct message message = { .type = MESSAGE_EXITED, .job = job->number };
	if (WIFSTOPPED(status)) {
		message.type = MESSAGE_STOPPED;
		message.value = WSTOPSIG(status);
		reclaim_terminal(jobs);
	} else {
		message.value = process_exit_code(status);
		bool is_last = waitid(P_ALL, 0, &(siginfo_t){ 0 }, WEXITED | WNOHANG | WNOWAIT | __WALL) < 0;
		jobs->kill_due = 0;
		message.flags = flags | (WIFSIGNALED(status) ? FLAG_KILLED : 0) | (is_last ? FLAG_LAST : 0);
		job->pid = 0;
	}
	message_send(jobs->socket, message, NULL, 0);
}

/* Prevents a job from suspending its time limit by stopping its attach process, which cannot block SIGSTOP. */
static void update_attach_process(struct jobs *jobs, pid_t pid, int status)
{
	vec_each(known, &jobs->attach_processes) {
		if (*known != pid)
			continue;
		if (WIFSTOPPED(status))
			kill(pid, SIGCONT);
		else
			*known = jobs->attach_processes.items[--jobs->attach_processes.len];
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
		update_attach_process(jobs, pid, status);
		vec_each(job, &jobs->all)
			if (job->pid == pid)
				report_status(jobs, job, status, 0);
	}
}

/* Init can name all its descendants at once. An attach process has one job at a time. */
static void kill_all(struct jobs *jobs)
{
	jobs->kill_due = 0;
	if (getpid() == 1) {
		kill(-1, SIGKILL);
		return;
	}
	struct job *job = jobs->all.len ? vec_last(&jobs->all) : NULL;
	if (job && job->pid)
		report_status(jobs, job, attach_kill_all(job->pid), FLAG_KILLED_ALL);
}

/* Returns 1, or 0 once the peer is gone. A client to attach is left in *client. */
static int handle_request(struct jobs *jobs, int *client, struct error *err)
{
	AUTO(envelope) request = ENVELOPE_INIT;
	int received = message_receive(jobs->socket, &request, err);
	if (received <= 0)
		return received;

	switch (request.message.type) {
	case MESSAGE_OPEN_TERMINAL:
		return open_terminal(jobs, err) < 0 ? -1 : 1;
	case MESSAGE_SPAWN:
		return spawn(jobs, &request, err) < 0 ? -1 : 1;
	case MESSAGE_SIGNAL:
	case MESSAGE_RESUME:
		signal_job(jobs, request.message);
		return 1;
	case MESSAGE_ATTACH:
		if (!client)
			return fail_out_of_turn(received, err);
		*client = take_fd(&request.fds[0]);
		return 1;
	case MESSAGE_KILL_ALL:
		kill_all(jobs);
		return 1;
	case MESSAGE_DEADLINE:
		if (jobs->all.len && vec_last(&jobs->all)->pid)
			jobs->kill_due = clock_milliseconds() + request.message.value * 1000L;
		return 1;
	case MESSAGE_DRAIN:
		replace_fd(&jobs->drains[0], take_fd(&request.fds[0]));
		replace_fd(&jobs->drains[1], take_fd(&request.fds[1]));
		return 1;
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

/* Waits once, and returns as handle_request() does. */
static int handle_events(struct jobs *jobs, int *client, struct error *err)
{
	enum { CHILDREN, PEER, DRAINS, LISTENERS = DRAINS + ARRAY_LEN(jobs->drains) };
	size_t count = jobs->all.len;
	AUTO_FREE struct pollfd *watched = xcalloc(LISTENERS + count, sizeof(*watched));
	watched[CHILDREN] = (struct pollfd){ .fd = jobs->children, .events = POLLIN };
	watched[PEER] = (struct pollfd){ .fd = jobs->socket, .events = POLLIN };
	for (size_t i = 0; i < ARRAY_LEN(jobs->drains); i++)
		watched[DRAINS + i] = (struct pollfd){ .fd = jobs->drains[i], .events = POLLIN };
	for (size_t i = 0; i < count; i++)
		watched[LISTENERS + i] = (struct pollfd){ .fd = jobs->all.items[i].listener, .events = POLLIN };
	if (TEMP_FAILURE_RETRY(poll(watched, LISTENERS + count, clock_timeout(jobs->kill_due))) < 0)
		return fail_errno(err, "init cannot wait");

	for (size_t i = 0; i < count; i++) {
		if (watched[LISTENERS + i].revents & POLLIN)
			seccomp_notify_serve(watched[LISTENERS + i].fd, jobs->renames);
		else if (watched[LISTENERS + i].revents)
			close_fd(&jobs->all.items[i].listener);
	}
	for (size_t i = 0; i < ARRAY_LEN(jobs->drains); i++)
		if (watched[DRAINS + i].revents)
			drain(&jobs->drains[i]);
	if (watched[CHILDREN].revents)
		reap(jobs);
	if (!clock_timeout(jobs->kill_due))
		kill_all(jobs);
	forget_finished(jobs);
	return watched[PEER].revents ? handle_request(jobs, client, err) : 1;
}

static int jobs_open(struct jobs *jobs, int socket, int renames, struct error *err)
{
	sigset_t signals;
	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	*jobs = (struct jobs){ socket, signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK), renames, .terminal = -1,
			       .drains = { -1, -1 } };
	sigaddset(&signals, SIGTTOU);
	if (jobs->children < 0 || sigprocmask(SIG_BLOCK, &signals, NULL) < 0)
		return fail_errno(err, "init cannot watch its children");
	return 0;
}

/* When the client has gone, its jobs get a hang-up. What outlives that still needs its renames served. */
static _Noreturn void serve_attached(int client, int renames)
{
	struct error err = { 0 };
	struct jobs jobs;
	int result = jobs_open(&jobs, client, renames, &err) < 0 ? -1 : 1;
	while (result > 0)
		result = handle_events(&jobs, NULL, &err);
	if (result < 0)
		message_send_error(client, &err);

	close_fd(&jobs.socket);
	close_fd(&jobs.terminal);
	signal_job(&jobs, (struct message){ MESSAGE_SIGNAL, 0, SIGHUP, FLAG_GROUP });
	signal_job(&jobs, (struct message){ MESSAGE_SIGNAL, 0, SIGCONT, FLAG_GROUP });
	while ((jobs.all.len || jobs.drains[0] >= 0 || jobs.drains[1] >= 0) && handle_events(&jobs, NULL, &err) > 0)
		continue;
	_exit(0);
}

int jobs_serve(int socket, int renames, struct error *err)
{
	AUTO(jobs) jobs = { 0 };
	int result = jobs_open(&jobs, socket, renames, err) < 0 ? -1 : 1;
	while (result > 0) {
		AUTO_FD int client = -1;
		result = handle_events(&jobs, &client, err);
		pid_t pid = client >= 0 ? attach_fork(client, renames) : -1;
		if (pid == 0)
			serve_attached(client, renames);
		if (pid > 0)
			vec_push(&jobs.attach_processes, pid);
	}
	return result;
}

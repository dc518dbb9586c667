#include "sandbox/jobs.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "sandbox/renames.h"
#include "sandbox/spawn.h"
#include "sys/process.h"

struct jobs {
	int socket;
	int children; /* a signalfd */
	int terminal;
	pid_t parked; /* the group that had the terminal when its job stopped */
	VEC(struct job) all;
};

static void jobs_free(struct jobs *jobs)
{
	vec_each(job, &jobs->all)
		close_fd(&job->listener);
	free(jobs->all.items);
	close_fd(&jobs->children);
	close_fd(&jobs->terminal);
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
	if (job_spawn(&job, request, jobs->terminal, &answer, err) < 0)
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

/* Returns 1 to go on. */
static int obey(struct jobs *jobs, struct error *err)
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
		direct(jobs, request.message);
		return 1;
	default:
		return fail_out_of_turn(received, err);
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

static void announce(struct jobs *jobs, struct job *job, int status)
{
	struct message news = { .type = MESSAGE_EXITED, .job = job->number };
	if (WIFSTOPPED(status)) {
		news.type = MESSAGE_STOPPED;
		news.value = WSTOPSIG(status);
		park(jobs);
	} else {
		news.value = process_exit_code(status);
		news.flags = WIFSIGNALED(status) ? FLAG_KILLED : 0;
		job->pid = 0;
	}
	message_send(jobs->socket, news, NULL, 0);
}

static void reap(struct jobs *jobs)
{
	struct signalfd_siginfo signal;
	if (read(jobs->children, &signal, sizeof(signal)) < 0)
		return;
	int status;
	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL)) > 0;)
		vec_each(job, &jobs->all)
			if (job->pid == pid)
				announce(jobs, job, status);
}

static void forget_finished(struct jobs *jobs)
{
	size_t kept = 0;
	vec_each(job, &jobs->all)
		if (job->pid || job->listener >= 0)
			jobs->all.items[kept++] = *job;
	jobs->all.len = kept;
}

/* Returns 1 to go on. */
static int take_turn(struct jobs *jobs, struct error *err)
{
	forget_finished(jobs);
	size_t count = jobs->all.len;
	AUTO_FREE struct pollfd *watched = xcalloc(count + 2, sizeof(*watched));
	for (size_t i = 0; i < count; i++)
		watched[i] = (struct pollfd){ .fd = jobs->all.items[i].listener, .events = POLLIN };
	watched[count] = (struct pollfd){ .fd = jobs->children, .events = POLLIN };
	watched[count + 1] = (struct pollfd){ .fd = jobs->socket, .events = POLLIN };
	if (TEMP_FAILURE_RETRY(poll(watched, count + 2, -1)) < 0)
		return fail_errno(err, "init cannot wait");

	for (size_t i = 0; i < count; i++) {
		if (watched[i].revents & POLLIN)
			renames_serve(watched[i].fd);
		else if (watched[i].revents)
			close_fd(&jobs->all.items[i].listener);
	}
	if (watched[count].revents)
		reap(jobs);
	return watched[count + 1].revents ? obey(jobs, err) : 1;
}

int jobs_serve(int socket, struct error *err)
{
	AUTO(jobs) jobs = { .socket = socket, .children = -1, .terminal = -1 };
	sigset_t signals;
	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	jobs.children = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
	sigaddset(&signals, SIGTTOU);
	if (jobs.children < 0 || sigprocmask(SIG_SETMASK, &signals, NULL) < 0)
		return fail_errno(err, "init cannot watch its children");

	int result;
	do
		result = take_turn(&jobs, err);
	while (result > 0);
	return result;
}

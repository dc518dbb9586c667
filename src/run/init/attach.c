#include "run/init/attach.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/sys/file.h"
#include "sandbox/message.h"

static int detach_from_init(int client, int renames)
{
	/* Prevents a job from ending it with a signal that can be blocked. Only init itself is immune to all. */
	sigset_t all;
	sigfillset(&all);
	if (sigprocmask(SIG_SETMASK, &all, NULL) < 0)
		return -1;
	/* Prevents it from speaking to the supervisor as init, and its jobs from reaching the run's terminal. */
	if (close_all_except((int[]){ client, renames }, 2) < 0 || setsid() < 0)
		return -1;
	/* Prevents orphans from passing to init, out of reach of attach_kill_all() and of the rename hook. */
	return prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
}

pid_t attach_fork(int client, int renames)
{
	pid_t pid = fork();
	if (pid > 0 || (pid == 0 && detach_from_init(client, renames) == 0 &&
			message_send(client, (struct message){ .type = MESSAGE_READY }, NULL, 0) == 0))
		return pid;

	AUTO(error) err = { 0 };
	error_set_errno(&err, "the sandbox cannot start another process");
	error_advise(&err, "if it is at its limit of --pids or --memory, end some of its work, or use --abort");
	message_send_error(client, &err);
	if (pid == 0)
		_exit(1);
	return -1;
}

/* Prevents a job from escaping its time limit as a daemon: the orphans of one round are children in the next. */
int attach_kill_all(pid_t job)
{
	int job_status = SIGKILL;
	AUTO_FREE char *path = xasprintf("/proc/self/task/%d/children", getpid());
	kill(-job, SIGKILL);
	for (size_t count = 1; count;) {
		AUTO_FREE char *text = file_read_text(AT_FDCWD, path);
		AUTO(strv) children = { 0 };
		strv_split_words(&children, text ? text : "", " ");
		count = children.len;
		vec_each(child, &children) {
			pid_t pid = (pid_t)strtol(*child, NULL, 10);
			pid_t group = getpgid(pid);
			kill(group > 1 && group != getpgrp() ? -group : pid, SIGKILL);
			kill(pid, SIGKILL);
		}
		vec_each(child, &children) {
			int status;
			if (waitpid((pid_t)strtol(*child, NULL, 10), &status, __WALL) == job)
				job_status = status;
		}
	}
	return job_status;
}

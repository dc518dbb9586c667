#include "sandbox/attach.h"

#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/sys/file.h"
#include "sandbox/message.h"

enum { DIRECTORY, ENVIRONMENT, SHELL, LAUNCHER, LISTS };
enum { LIST_LIMIT = 64 << 20 };

static int list_file(const struct strv *list)
{
	AUTO(buf) packed = { 0 };
	strv_pack(list, '\0', &packed);
	return memory_file(packed.data, packed.len);
}

static int welcome(int socket, const struct plan *plan)
{
	AUTO(strv) variables = { 0 };
	vec_each(variable, &plan->environment)
		strv_add(&variables, variable->text);
	AUTO(envelope)
	lists = { .fds = { [DIRECTORY] = memory_file(plan->cwd, strlen(plan->cwd)),
			   [ENVIRONMENT] = list_file(&variables),
			   [SHELL] = list_file(&plan->shell),
			   [LAUNCHER] = list_file(&plan->launcher) } };
	return message_send(socket, (struct message){ .type = MESSAGE_WELCOME }, lists.fds, LISTS);
}

/* Must: keep nothing by which to speak for init, and not the run's terminal. */
static int set_apart(int socket, int moves)
{
	/* Unlike init it has no immunity to signals. Orphans stay below it, where it may read their renames. */
	sigset_t all;
	sigfillset(&all);
	if (sigprocmask(SIG_SETMASK, &all, NULL) < 0 || close_all_except((int[]){ socket, moves }, 2) < 0 ||
	    setsid() < 0)
		return -1;
	return prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
}

pid_t attach_accept(int entrance, int moves, const struct plan *plan, int *theirs)
{
	AUTO_FD int socket = accept4(entrance, NULL, NULL, SOCK_CLOEXEC);
	pid_t pid = socket < 0 ? -1 : fork();
	if (pid > 0 || socket < 0)
		return pid;
	if (pid == 0 && set_apart(socket, moves) == 0 && welcome(socket, plan) == 0) {
		*theirs = take_fd(&socket);
		return 0;
	}

	AUTO(error) err = { 0 };
	error_set_errno(&err, "the sandbox cannot start another process");
	error_advise(&err, "if it is at its limit of --pids or --memory, end some of its work, or use --abort");
	message_send_error(socket, &err);
	if (pid == 0)
		_exit(1);
	return -1;
}

/* The orphans of each round are the children of the next. */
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

/* Only a file in memory has seals to ask for. Any other could keep us waiting. */
static int read_list(int file, struct strv *list)
{
	AUTO(buf) packed = { 0 };
	if (fcntl(file, F_GET_SEALS) < 0 || read_all(file, LIST_LIMIT, &packed) < 0)
		return -1;
	strv_split(list, packed.data, packed.len, '\0');
	return 0;
}

int attach_connect(int socket, struct plan *plan, struct error *err)
{
	AUTO(envelope) lists = ENVELOPE_INIT;
	AUTO(strv) directory = { 0 };
	AUTO(strv) variables = { 0 };
	if (message_expect(socket, MESSAGE_WELCOME, &lists, err) < 0)
		return -1;
	if (read_list(lists.fds[DIRECTORY], &directory) < 0 || read_list(lists.fds[ENVIRONMENT], &variables) < 0 ||
	    read_list(lists.fds[SHELL], &plan->shell) < 0 || read_list(lists.fds[LAUNCHER], &plan->launcher) < 0 ||
	    !directory.len || !plan->shell.len)
		return fail_out_of_turn(1, err);
	plan->cwd = xstrdup(directory.items[0]);
	vec_each(text, &variables)
		vec_push(&plan->environment, (struct variable){ xstrdup(*text), "the run" });
	return 0;
}

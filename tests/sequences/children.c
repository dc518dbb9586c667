/* Starts programs, and kills parts of a run. */
#include "sequence.h"

#include <err.h>
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): each sequence has a process of its own, and frees nothing */
char *text(const char *format, ...)
{
	char *result;
	va_list args;
	va_start(args, format);
	if (vasprintf(&result, format, args) < 0)
		abort();
	va_end(args);
	return result;
}

size_t roll(struct sequence *sequence, size_t sides)
{
	return (size_t)nrand48(sequence->random) % sides;
}

struct child start(const char *const *argv)
{
	int in[2];
	int out[2];
	if (!argv[0])
		abort();
	for (const char *const *word = argv; *word; word++)
		fprintf(stderr, "%s%c", **word == '/' ? strrchr(*word, '/') + 1 : *word, word[1] ? ' ' : '\n');
	pid_t pid = pipe2(in, O_CLOEXEC) < 0 || pipe2(out, O_CLOEXEC) < 0 ? -1 : fork();
	if (pid < 0)
		err(1, "fork");
	if (pid == 0) {
		dup2(in[0], STDIN_FILENO);
		dup2(out[1], STDOUT_FILENO);
		execvp(argv[0], (char *const *)argv);
		err(1, "%s", argv[0]);
	}
	close(in[0]);
	close(out[1]);
	return (struct child){ pid, in[1], fdopen(out[0], "r") };
}

int finish(struct child child)
{
	int status;
	close(child.in);
	for (int byte; (byte = getc(child.out)) != EOF;)
		fputc(byte, stderr);
	fclose(child.out);
	waitpid(child.pid, &status, 0);
	return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

void succeed(struct child child)
{
	int status = finish(child);
	if (status != 0)
		errx(1, "exit status %d", status);
}

char *read_line(struct child child)
{
	char *line = NULL;
	return getline(&line, &(size_t){ 0 }, child.out) > 0 ? strsep(&line, "\n") : NULL;
}

static void add_descendants(struct processes *processes, pid_t pid);

static void add_process(struct processes *processes, pid_t pid)
{
	int process = processes->len < MOST_PROCESSES ? (int)syscall(SYS_pidfd_open, pid, 0) : -1;
	if (process < 0)
		return;
	processes->fds[processes->len++] = process;
	add_descendants(processes, pid);
}

static void add_descendants(struct processes *processes, pid_t pid)
{
	char pattern[64];
	glob_t lists;
	snprintf(pattern, sizeof(pattern), "/proc/%d/task/*/children", pid);
	if (glob(pattern, 0, NULL, &lists) != 0)
		return;
	for (size_t i = 0; i < lists.gl_pathc; i++) {
		char line[1024] = "";
		int list = open(lists.gl_pathv[i], O_RDONLY | O_CLOEXEC);
		char *at = list >= 0 && read(list, line, sizeof(line) - 1) > 0 ? line : NULL;
		close(list);
		for (long child; at && (child = strtol(at, &at, 10));)
			add_process(processes, (pid_t)child);
	}
	globfree(&lists);
}

struct processes processes_of(struct child run)
{
	struct processes processes = { 0 };
	add_process(&processes, run.pid);
	if (processes.len < 2)
		errx(1, "the run has no processes; exit status %d", finish(run));
	return processes;
}

static void kill_process(int process)
{
	syscall(SYS_pidfd_send_signal, process, SIGKILL, NULL, 0);
}

/* A run that can go on without its victim ends with its input. */
char *kill_run(struct sequence *sequence, struct child run, struct processes processes)
{
	size_t victim = roll(sequence, processes.len + 1);
	for (size_t i = 0; i < processes.len; i++)
		if (i == victim || victim == processes.len)
			kill_process(processes.fds[i]);
	fprintf(stderr, "killed %s of %zu processes\n",
		victim < processes.len ? text("number %zu", victim + 1) : "all", processes.len);
	close(run.in);
	run.in = -1;
	for (size_t i = 0; i < processes.len; i++) {
		if (poll(&(struct pollfd){ processes.fds[i], POLLIN, 0 }, 1, 20000) != 1)
			errx(1, "process number %zu does not end", i + 1);
		close(processes.fds[i]);
	}
	char *line = read_line(run);
	finish(run);
	return line;
}

void end_run(struct sequence *sequence, struct child run, bool by_kill)
{
	if (by_kill)
		kill_run(sequence, run, processes_of(run));
	else
		succeed(run);
}

void kill_descendants(void)
{
	struct processes processes = { 0 };
	add_descendants(&processes, getpid());
	for (size_t i = 0; i < processes.len; i++) {
		kill_process(processes.fds[i]);
		close(processes.fds[i]);
	}
	while (wait(NULL) > 0)
		continue;
}
/* NOLINTEND(clang-analyzer-unix.Malloc) */

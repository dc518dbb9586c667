#include "state/lock.h"

#include <errno.h>
#include <sys/file.h>
#include <time.h>

#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "state/running.h"

#define OURS "\nflock=yes\n"

/* When the process started, in seconds of the wall clock; -1 if it is gone or a zombie. */
static time_t start_time(long pid)
{
	enum { STATE_FIELD = 3, START_FIELD = 22 };
	AUTO_FREE char *path = xasprintf("/proc/%ld/stat", pid);
	AUTO_FREE char *text = file_read_text(AT_FDCWD, path);
	const char *field = text ? strrchr(text, ')') : NULL;
	if (!field || text_after(field, ") Z"))
		return -1;
	for (int i = STATE_FIELD; i <= START_FIELD && field; i++)
		field = strchr(field + 1, ' ');

	struct timespec uptime;
	if (!field || clock_gettime(CLOCK_BOOTTIME, &uptime) < 0)
		return -1;
	return time(NULL) - uptime.tv_sec + strtol(field, NULL, 10) / sysconf(_SC_CLK_TCK);
}

static pid_t named_holder(const struct sandbox *sandbox, bool *uses_flock)
{
	enum { CLOCK_SLACK = 5 };
	AUTO_FREE char *text = file_read_text(sandbox->dir, "lock");
	const char *number = text ? text_after(text, "pid=") : NULL;
	struct stat status;
	if (!number || fstatat(sandbox->dir, "lock", &status, 0) < 0)
		return 0;
	*uses_flock = strstr(text, OURS) != NULL;

	/* A process younger than the file has only inherited the number. */
	long pid = strtol(number, NULL, 10);
	time_t started = pid > 0 ? start_time(pid) : -1;
	return started >= 0 && started <= status.st_mtime + CLOCK_SLACK ? (pid_t)pid : 0;
}

pid_t sandbox_holder(const struct sandbox *sandbox)
{
	bool uses_flock;
	return named_holder(sandbox, &uses_flock);
}

static int fail_held(const struct sandbox *sandbox, pid_t holder, struct error *err)
{
	if (!holder)
		return fail(err, "%s is in use by another agentwrap; wait for it to end", sandbox->label);
	bool uses_flock = false;
	struct timespec start;
	named_holder(sandbox, &uses_flock);
	if (uses_flock && !running_since(sandbox, &start) && !file_exists(sandbox->dir, "entrance"))
		return fail(
			err,
			"%s is in use by an action of agentwrap, pid %d, which may be waiting for your answer; let it end first",
			sandbox->label, holder);
	return fail(
		err,
		"%s is already wrapped by pid %d; join it with --enter, stop it with --abort, or use --name for "
		"another sandbox",
		sandbox->label, holder);
}

/* With no live holder named, one is just arriving or just dying, and that is worth a moment's wait. */
static int acquire(const struct sandbox *sandbox, struct error *err)
{
	enum { ATTEMPTS = 100, PAUSE_MICROSECONDS = 10000 };
	for (int attempt = 1; flock(sandbox->dir, LOCK_EX | LOCK_NB) < 0; attempt++) {
		if (errno != EWOULDBLOCK)
			return fail_errno(err, "cannot lock %s", sandbox->path);
		pid_t holder = sandbox_holder(sandbox);
		if (attempt == ATTEMPTS || (holder && attempt >= ATTEMPTS / 10))
			return fail_held(sandbox, holder, err);
		usleep(PAUSE_MICROSECONDS);
	}
	return 0;
}

bool sandbox_is_open_in(const struct sandbox *sandbox, pid_t pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/fd", pid);
	AUTO_FD int dir = dir_open(AT_FDCWD, path);
	AUTO(strv) names = { 0 };
	if (dir >= 0)
		dir_list(dir, &names);
	vec_each(name, &names) {
		AUTO_FREE char *target = link_read(dir, *name);
		if (target && streq(target, sandbox->path))
			return true;
	}
	return false;
}

bool sandbox_reserve(const struct sandbox *sandbox)
{
	return flock(sandbox->dir, LOCK_EX | LOCK_NB) == 0;
}

int sandbox_lock(struct sandbox *sandbox, struct error *err)
{
	if (acquire(sandbox, err) < 0)
		return -1;
	AUTO_FD int named = dir_open(AT_FDCWD, sandbox->path);
	if (!fd_same_file(named, sandbox->dir))
		return fail(err, "the sandbox of %s has just been removed; try again", sandbox->label);
	bool uses_flock = false;
	pid_t holder = named_holder(sandbox, &uses_flock);
	if (holder && !uses_flock) {
		flock(sandbox->dir, LOCK_UN);
		return fail_held(sandbox, holder, err);
	}
	sandbox->locked = true;

	/* Unchecked: on a full disk, discarding a sandbox has to work all the more. */
	AUTO_FREE char *text = xasprintf("pid=%d" OURS "project=%s\n", getpid(), sandbox->project);
	AUTO_FD int file =
		openat(sandbox->dir, "lock", O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
	write_all(file, text, strlen(text));
	return 0;
}

void sandbox_unlock(struct sandbox *sandbox)
{
	if (!sandbox->locked)
		return;
	file_remove(sandbox->dir, "lock");
	flock(sandbox->dir, LOCK_UN);
	sandbox->locked = false;
}

bool sandbox_has_lock_file(const struct sandbox *sandbox)
{
	return file_exists(sandbox->dir, "lock");
}

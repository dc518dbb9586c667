#include "base/sys/process.h"

#include <errno.h>
#include <linux/capability.h>
#include <linux/securebits.h>
#include <signal.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/text.h"

pid_t process_start(const char *const *argv, char *const *env, const int streams[3], struct error *err)
{
	posix_spawn_file_actions_t actions;
	int failure = posix_spawn_file_actions_init(&actions);
	for (int i = 0; i < 3 && !failure; i++)
		if (streams[i] >= 0)
			failure = posix_spawn_file_actions_adddup2(&actions, streams[i], i);

	pid_t pid = -1;
	if (!failure)
		failure = posix_spawnp(&pid, argv[0], &actions, NULL, (char *const *)argv, env ? env : environ);
	posix_spawn_file_actions_destroy(&actions);
	if (!failure)
		return pid;

	errno = failure;
	error_set_errno(err, "cannot run %s", argv[0]);
	return failure == ENOENT ? fail_advice(err, "install it, or add it to PATH") : -1;
}

int process_exit_code(int status)
{
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

int process_wait(pid_t pid)
{
	int status;
	return TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0 ? -1 : process_exit_code(status);
}

void process_end(pid_t *pid)
{
	int saved = errno;
	if (*pid > 0) {
		kill(*pid, SIGKILL);
		process_wait(*pid);
	}
	*pid = 0;
	errno = saved;
}

static int read_back(int fd, struct buf *out)
{
	enum { OUTPUT_LIMIT = 256 << 20 };
	buf_truncate(out, 0);
	return lseek(fd, 0, SEEK_SET) < 0 ? -1 : read_all(fd, OUTPUT_LIMIT, out);
}

/* It only makes system calls, so it is safe after the fork of a process with threads. */
static bool become(const struct stat *owner)
{
	enum { KEPT = 1U << CAP_DAC_OVERRIDE | 1U << CAP_FOWNER };
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
	if (syscall(SYS_capget, &header, sets) < 0)
		return false;
	sets[0].inheritable |= KEPT;
	return syscall(SYS_capset, &header, sets) == 0 &&
	       prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_DAC_OVERRIDE, 0, 0) == 0 &&
	       prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_FOWNER, 0, 0) == 0 &&
	       prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP, 0, 0, 0) == 0 && setgid(owner->st_gid) == 0 &&
	       setuid(owner->st_uid) == 0;
}

static pid_t start_as(const struct stat *owner, const char *const *argv, char *const *env, const int streams[3],
		      struct error *err)
{
	pid_t pid = fork();
	if (pid)
		return pid < 0 ? fail_errno(err, "cannot run %s", argv[0]) : pid;
	become(owner);
	for (int i = 0; i < 3; i++)
		if (dup2(streams[i], i) < 0)
			_exit(127);
	execve(argv[0], (char *const *)argv, env ? env : environ);
	_exit(127);
}

int process_capture(const char *const *argv, char *const *env, int input, struct capture *capture,
		    struct error *err)
{
	return process_capture_as(NULL, argv, env, input, capture, err);
}

int process_capture_as(const struct stat *owner, const char *const *argv, char *const *env, int input,
		       struct capture *capture, struct error *err)
{
	AUTO_FD int nothing = input < 0 ? memory_file("", 0) : dup_fd(input);
	AUTO_FD int out = memory_file("", 0);
	AUTO_FD int errors = memory_file("", 0);
	if (nothing < 0 || out < 0 || errors < 0)
		return fail_errno(err, "cannot prepare to run %s", argv[0]);

	const int streams[] = { nothing, out, errors };
	pid_t pid = owner ? start_as(owner, argv, env, streams, err) : process_start(argv, env, streams, err);
	if (pid < 0)
		return -1;
	int code = process_wait(pid);
	if (code < 0 || read_back(out, &capture->out) < 0 || read_back(errors, &capture->errors) < 0)
		return fail_errno(err, "cannot read the output of %s", argv[0]);
	return code;
}

const char *capture_complaint(struct capture *capture)
{
	if (!capture->errors.len)
		return "it gave no reason";
	char *text = text_trim(capture->errors.data);
	for (char *newline = text; (newline = strchr(newline, '\n'));)
		*newline = ' ';
	return text;
}

void capture_free(struct capture *capture)
{
	buf_free(&capture->out);
	buf_free(&capture->errors);
}

char *process_find(const char *name)
{
	return process_find_in(getenv("PATH"), name);
}

char *process_find_in(const char *search, const char *name)
{
	AUTO_FREE char *dirs = xstrdup(search ? search : "/usr/local/bin:/usr/bin:/bin");
	char *rest = dirs;
	for (const char *dir; (dir = strsep(&rest, ":"));) {
		AUTO_FREE char *path = path_join(dir, name);
		struct stat status;
		if (*dir == '/' && stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0)
			return take_ptr(&path);
	}
	return NULL;
}

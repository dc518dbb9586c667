#include "sys/process.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#include "base/path.h"
#include "base/text.h"
#include "sys/file.h"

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

int process_capture(const char *const *argv, char *const *env, int input, struct capture *capture,
		    struct error *err)
{
	AUTO_FD int nothing = input < 0 ? memory_file("", 0) : dup_fd(input);
	AUTO_FD int out = memory_file("", 0);
	AUTO_FD int errors = memory_file("", 0);
	if (nothing < 0 || out < 0 || errors < 0)
		return fail_errno(err, "cannot prepare to run %s", argv[0]);

	pid_t pid = process_start(argv, env, (int[]){ nothing, out, errors }, err);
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

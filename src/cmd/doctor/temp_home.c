#include "cmd/doctor/temp_home.h"

#include <errno.h>

#include "base/path.h"
#include "base/pattern.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"

/* In a session of its own, so that a Ctrl-C that ends the others does not end it. */
static _Noreturn void sweep(int lifeline, const char *parent, const char *name)
{
	char nothing;
	if (setsid() < 0 || close_all_except(&lifeline, 1) < 0)
		_exit(1);
	close_range(0, 2, 0);
	while (TEMP_FAILURE_RETRY(read(lifeline, &nothing, 1)) > 0)
		continue;
	_exit(tree_remove(open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC), name) < 0);
}

static int start_sweeper(struct scratch *scratch, const char *parent)
{
	/* Children inherit the lifeline, so that nothing is removed under a run that outlives this process. */
	int ends[2];
	if (pipe2(ends, 0) < 0)
		return -1;
	AUTO_FD int theirs = ends[0];
	AUTO_FD int ours = ends[1];
	pid_t pid = fork();
	if (pid == 0)
		sweep(theirs, parent, path_name(scratch->home));
	if (pid < 0)
		return -1;
	scratch->sweeper = pid;
	scratch->lifeline = take_fd(&ours);
	return 0;
}

/* What leads to the user's files, or changes what a command prints. */
static bool is_users_own(const char *variable)
{
	return text_matches_any(variable,
				ARGV("HOME=*", "PWD=*", "ENV=*", "BASH_ENV=*", "AGENTWRAP_*", "CONDA_*", "NVM_*",
				     "GIT_*", "XDG_*", "QUOTING_STYLE=*"),
				0);
}

static int add_file(const struct scratch *scratch, const struct scratch_file *file)
{
	AUTO_FREE char *path = path_join(scratch->home, file->path);
	AUTO_FREE char *parent = path_parent(path);
	AUTO_FD int fd = dir_make_path(parent) < 0 ? -1 : open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
	return fd < 0 ? -1 : write_all(fd, file->text, strlen(file->text));
}

int scratch_create(struct scratch *scratch, const char *parent, const struct scratch_file *files, struct error *err)
{
	AUTO_FREE char *real = realpath(parent, NULL);
	scratch->home = real ? path_join(real, "agentwrap-XXXXXX") : NULL;
	if (!real || !mkdtemp(scratch->home))
		return fail_errno(err, "cannot make a temporary directory in %s", parent);
	if (start_sweeper(scratch, real) < 0) {
		error_set_errno(err, "cannot start a process");
		rmdir(scratch->home);
		return -1;
	}

	scratch->project = path_join(scratch->home, "app");
	for (char **variable = environ; *variable; variable++)
		if (!is_users_own(*variable))
			strv_add(&scratch->environment, *variable);
	strv_take(&scratch->environment, xasprintf("HOME=%s", scratch->home));
	for (; files->path; files++)
		if (add_file(scratch, files) < 0)
			return fail_errno(err, "cannot write in %s", parent);
	return 0;
}

int scratch_run(const struct scratch *scratch, const char *const *argv, struct capture *capture, struct error *err)
{
	AUTO(strv) words = { 0 };
	strv_add(&words, streq(argv[0], "agentwrap") ? "/proc/self/exe" : argv[0]);
	strv_add_all(&words, argv + 1);
	return process_capture((const char *const *)words.items, scratch->environment.items, -1, capture, err);
}

void scratch_free(struct scratch *scratch)
{
	if (scratch->sweeper) {
		close_fd(&scratch->lifeline);
		process_wait(scratch->sweeper);
	}
	strv_free(&scratch->environment);
	free(scratch->project);
	free(scratch->home);
	*scratch = (struct scratch){ 0 };
}

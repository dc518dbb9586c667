#include "cmd/doctor/temp_home.h"

#include <errno.h>

#include "base/path.h"
#include "base/pattern.h"
#include "base/sys/tree.h"
#include "base/text.h"

/* In a session of its own, so that a Ctrl-C that ends the others does not end it. */
static _Noreturn void clean_up_at_end(int cleaner_pipe, const char *parent, const char *name)
{
	char nothing;
	if (setsid() < 0 || close_all_except(&cleaner_pipe, 1) < 0)
		_exit(1);
	close_range(0, 2, 0);
	while (TEMP_FAILURE_RETRY(read(cleaner_pipe, &nothing, 1)) > 0)
		continue;
	_exit(tree_remove(open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC), name) < 0);
}

static int start_cleaner(struct temp_home *temp, const char *parent)
{
	/* Children inherit the pipe, so that nothing is removed under a run that outlives this process. */
	int ends[2];
	if (pipe2(ends, 0) < 0)
		return -1;
	AUTO_FD int theirs = ends[0];
	AUTO_FD int ours = ends[1];
	pid_t pid = fork();
	if (pid == 0)
		clean_up_at_end(theirs, parent, path_name(temp->home));
	if (pid < 0)
		return -1;
	temp->cleaner = pid;
	temp->cleaner_pipe = take_fd(&ours);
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

static int add_file(const struct temp_home *temp, const struct temp_home_file *file)
{
	AUTO_FREE char *path = path_join(temp->home, file->path);
	AUTO_FREE char *parent = path_parent(path);
	AUTO_FD int fd = dir_make_path(parent) < 0 ? -1 : open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
	return fd < 0 ? -1 : write_all(fd, file->text, strlen(file->text));
}

int temp_home_create(struct temp_home *temp, const char *parent, const struct temp_home_file *files,
		     struct error *err)
{
	AUTO_FREE char *real = realpath(parent, NULL);
	temp->home = real ? path_join(real, "agentwrap-XXXXXX") : NULL;
	if (!real || !mkdtemp(temp->home))
		return fail_errno(err, "cannot make a temporary directory in %s", parent);
	if (start_cleaner(temp, real) < 0) {
		error_set_errno(err, "cannot start a process");
		rmdir(temp->home);
		return -1;
	}

	temp->project = path_join(temp->home, "app");
	for (char **variable = environ; *variable; variable++)
		if (!is_users_own(*variable))
			strv_add(&temp->environment, *variable);
	strv_take(&temp->environment, xasprintf("HOME=%s", temp->home));
	for (; files->path; files++)
		if (add_file(temp, files) < 0)
			return fail_errno(err, "cannot write in %s", parent);
	return 0;
}

int temp_home_run(const struct temp_home *temp, const char *const *argv, struct capture *capture, struct error *err)
{
	AUTO(strv) words = { 0 };
	strv_add(&words, streq(argv[0], "agentwrap") ? "/proc/self/exe" : argv[0]);
	strv_add_all(&words, argv + 1);
	return process_capture((const char *const *)words.items, temp->environment.items, -1, capture, err);
}

void temp_home_free(struct temp_home *temp)
{
	if (temp->cleaner) {
		close_fd(&temp->cleaner_pipe);
		process_wait(temp->cleaner);
	}
	strv_free(&temp->environment);
	free(temp->project);
	free(temp->home);
	*temp = (struct temp_home){ 0 };
}

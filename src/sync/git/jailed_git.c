#include "sync/git/jailed_git.h"

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/process.h"
#include "plan/environment.h"

enum { LISTING_LIMIT = 256 << 20 };

int jailed_git_open(struct jail *jail, const struct user *user, const char *scratch, const struct strv *readable,
		    struct error *err)
{
	if (jail_plan(jail, user, "git", NETWORK_NONE, err) < 0)
		return -1;
	struct origin origin = { RANK_BUILT_IN, "git" };
	plan_add(&jail->plan, STEP_RW, JAIL_SCRATCH, scratch, origin)->mode = S_IFDIR;
	vec_each(path, readable)
		plan_add(&jail->plan, STEP_RO, *path, *path, origin)->mode = S_IFDIR;

	static const char *const switches[] = { "GIT_CONFIG_NOSYSTEM", "GIT_NO_REPLACE_OBJECTS",
						"GIT_NO_LAZY_FETCH" };
	for (size_t i = 0; i < ARRAY_LEN(switches); i++)
		plan_set_variable(&jail->plan, switches[i], "1", origin.label);
	return jail_start(jail, err);
}

int jailed_git_run(struct jail *jail, const char *git_dir, const char *const *args, const struct buf *input,
		   int output, struct error *err)
{
	AUTO_FREE char *inside = path_join(JAIL_SCRATCH, git_dir);
	AUTO(strv) words = { 0 };
	strv_add_all(&words, ARGV("--git-dir", inside, "--work-tree", "/tmp"));
	strv_add_all(&words, args);

	AUTO_FD int source = input ? memory_file(input->data, input->len) : -1;
	AUTO_FD int complaints = memory_file("", 0);
	if ((input && source < 0) || complaints < 0)
		return fail_errno(err, "cannot prepare to run git");
	int code =
		jail_spawn(jail, (const char *const *)words.items, (int[]){ source, output, complaints }, err) < 0
			? -1
			: jail_wait(jail, err);
	if (code <= 0)
		return code;

	enum { COMPLAINT_LIMIT = 400 };
	AUTO(capture) capture = { 0 };
	if (lseek(complaints, 0, SEEK_SET) == 0)
		read_all(complaints, SMALL_FILE_LIMIT, &capture.errors);
	return fail(err, "git %s failed: %.*s", args[0], COMPLAINT_LIMIT, capture_complaint(&capture));
}

int jailed_git_list(struct jail *jail, const char *git_dir, const char *const *args, char separator,
		    struct strv *fields, struct error *err)
{
	AUTO(buf) text = { 0 };
	AUTO_FD int output = memory_file("", 0);
	if (output >= 0 && jailed_git_run(jail, git_dir, args, NULL, output, err) < 0)
		return -1;
	if (output < 0 || lseek(output, 0, SEEK_SET) < 0 || read_all(output, LISTING_LIMIT, &text) < 0)
		return fail_errno(err, "cannot read the output of git %s", args[0]);
	strv_split(fields, text.data, text.len, separator);
	return 0;
}

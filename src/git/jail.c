#include "git/jail.h"

#include "base/path.h"
#include "host/kernel.h"
#include "host/mounts.h"
#include "host/tools.h"
#include "plan/environment.h"
#include "plan/filesystem.h"
#include "sys/file.h"
#include "sys/process.h"

enum { LISTING_LIMIT = 256 << 20 };

static int plan_jail(struct jail *jail, const struct user *user, const char *scratch, const struct strv *readable,
		     struct error *err)
{
	AUTO(policy) policy = { .home = user->home, .cwd = "/" };
	struct strv no_projects = { 0 };
	AUTO(facts) facts = { .user = user, .policy = &policy, .projects = &no_projects };
	strv_add(&policy.command, jail->program);
	if (gather_mounts(&facts, &(struct report){ .verbosity = VERBOSITY_QUIET }, err) < 0)
		return -1;
	gather_tools(&facts);
	if (plan_filesystem(&jail->plan, &facts, err) < 0)
		return -1;

	struct origin origin = { RANK_BUILT_IN, "git" };
	plan_add(&jail->plan, STEP_RW, JAIL_SCRATCH, scratch, origin)->mode = S_IFDIR;
	vec_each(path, readable)
		plan_add(&jail->plan, STEP_RO, *path, *path, origin)->mode = S_IFDIR;
	plan_order(&jail->plan);

	static const char *const switches[] = { "GIT_CONFIG_NOSYSTEM", "GIT_NO_REPLACE_OBJECTS",
						"GIT_NO_LAZY_FETCH" };
	for (size_t i = 0; i < ARRAY_LEN(switches); i++)
		plan_set_variable(&jail->plan, switches[i], "1", origin.label);
	jail->plan.cwd = xstrdup("/tmp");
	return 0;
}

int jail_open(struct jail *jail, const struct user *user, const char *scratch, const struct strv *readable,
	      struct error *err)
{
	jail->program = process_find("git");
	if (!jail->program) {
		error_set(err, "git is not on PATH");
		return advise_package(err, "git");
	}
	if (plan_jail(jail, user, scratch, readable, err) < 0)
		return -1;
	return instance_start(&jail->instance, &jail->plan, &(struct overlays){ 0 }, err);
}

static int run(struct jail *jail, const int streams[3], struct error *err)
{
	struct message started;
	AUTO(envelope) ended = ENVELOPE_INIT;
	struct launch launch = { &jail->plan.argv, 0, { streams[0], streams[1], streams[2] } };
	if (instance_spawn(&jail->instance, &jail->plan, &launch, &started, err) < 0)
		return -1;
	if (started.type != MESSAGE_STARTED)
		return fail(err, "cannot run %s in a sandbox: %s; install git system-wide", jail->program,
			    strerror(started.value));
	return message_expect(jail->instance.socket, MESSAGE_EXITED, &ended, err) < 0 ? -1
										      : ended.message.value & 0xff;
}

int jail_git(struct jail *jail, const char *git_dir, const char *const *args, const struct buf *input, int output,
	     struct error *err)
{
	AUTO_FREE char *inside = path_join(JAIL_SCRATCH, git_dir);
	strv_free(&jail->plan.argv);
	strv_add_all(&jail->plan.argv, ARGV(jail->program, "--git-dir", inside, "--work-tree", "/tmp"));
	strv_add_all(&jail->plan.argv, args);

	AUTO_FD int source = input ? memory_file(input->data, input->len) : -1;
	AUTO_FD int complaints = memory_file("", 0);
	if ((input && source < 0) || complaints < 0)
		return fail_errno(err, "cannot prepare to run git");
	int code = run(jail, (int[]){ source, output, complaints }, err);
	if (code <= 0)
		return code;

	enum { COMPLAINT_LIMIT = 400 };
	AUTO(capture) capture = { 0 };
	if (lseek(complaints, 0, SEEK_SET) == 0)
		read_all(complaints, SMALL_FILE_LIMIT, &capture.errors);
	return fail(err, "git %s failed: %.*s", args[0], COMPLAINT_LIMIT, capture_complaint(&capture));
}

int jail_git_lines(struct jail *jail, const char *git_dir, const char *const *args, struct strv *lines,
		   struct error *err)
{
	AUTO(buf) text = { 0 };
	AUTO_FD int output = memory_file("", 0);
	if (output >= 0 && jail_git(jail, git_dir, args, NULL, output, err) < 0)
		return -1;
	if (output < 0 || lseek(output, 0, SEEK_SET) < 0 || read_all(output, LISTING_LIMIT, &text) < 0)
		return fail_errno(err, "cannot read the output of git %s", args[0]);
	strv_split(lines, text.data, text.len, '\n');
	return 0;
}

void jail_free(struct jail *jail)
{
	instance_free(&jail->instance);
	plan_free(&jail->plan);
	free(jail->program);
}

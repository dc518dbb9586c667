#include "ops/choose.h"

#include <errno.h>

#include "base/escape.h"
#include "base/path.h"
#include "base/text.h"
#include "host/mounts.h"
#include "policy/options.h"
#include "sys/file.h"
#include "sys/process.h"

/* Why a directory cannot be a project, or NULL. */
static const char *objection_to(const struct user *user, const char *path)
{
	if (path_within(user->real_home, path))
		return streq(path, user->real_home) ? "is your home" : "holds your home";
	if (path_within(path, user->real_state))
		return "is in agentwrap's state directory";
	if (path_within(user->real_state, path))
		return "holds agentwrap's state directory";
	if (path_within(path, "/proc") || path_within(path, "/sys") || streq(path, "/dev"))
		return "belongs to the kernel";
	return NULL;
}

static char *join_quoted(const struct strv *paths)
{
	struct buf text = { 0 };
	vec_each(path, paths) {
		AUTO_FREE char *quoted = escape_shell(*path);
		buf_printf(&text, "%s%s", text.len ? " " : "", quoted);
	}
	return buf_take(&text);
}

static bool is_program(const char *name)
{
	AUTO_FREE char *path = process_find(name);
	return path || text_index(ARGV("claude", "codex", "gemini", "opencode", "pi", "kilo"), name) >= 0;
}

/* The user's own line, with "--" before the word that starts the command. */
static int fail_with_spelling(const struct policy *policy, const char *program, struct error *err)
{
	AUTO(strv) words = { 0 };
	vec_each(word, &policy->projects) {
		if (streq(*word, program) && !strv_has(&words, "--"))
			strv_add(&words, "--");
		strv_add(&words, *word);
	}
	AUTO_FREE char *line = join_quoted(&words);
	return fail_usage(err, "there is no directory '%s'; to run the command of that name: agentwrap %s", program,
			  line);
}

static int fail_missing(const struct policy *policy, const char *typed, struct error *err)
{
	error_set_errno(err, "cannot find the project %s", typed);
	if (err->code != ENOENT || strchr(typed, '/') || policy->action != ACTION_RUN || policy->command.len)
		return fail_advice(err, "check the path");

	const char *flag = option_suggest_flag(typed);
	bool is_action = flag && option_by_flag(flag)->group == GROUP_ACTIONS;
	if (is_action && (streq(flag, typed) || !is_program(typed)))
		return fail_usage(err, "there is no directory '%s'; did you mean: agentwrap --%s", typed, flag);
	if (is_program(typed))
		return fail_with_spelling(policy, typed, err);
	return fail_advice(err, "check the path, and put a command after --");
}

static int add_project(const struct context *context, const char *typed, struct strv *paths, struct error *err)
{
	struct stat status;
	AUTO_FREE char *path = realpath(typed, NULL);
	if (!path || stat(path, &status) < 0)
		return fail_missing(context->policy, typed, err);
	if (!S_ISDIR(status.st_mode))
		return fail(err, "%s is not a directory; name the project's directory, and put a command after --",
			    typed);

	const char *objection = objection_to(context->user, path);
	if (objection)
		return fail(err, "%s %s, so it cannot be a project; name the directory that you work in", path,
			    objection);
	if (strv_has(paths, path))
		return 0;
	vec_each(other, paths)
		if (path_within(path, *other) || path_within(*other, path))
			return fail(err, "one of %s and %s holds the other; name only the outer one", *other, path);
	strv_add(paths, path);
	return 0;
}

static bool has_sandbox(const struct context *context, const char *path)
{
	AUTO(sandbox) sandbox = SANDBOX_INIT;
	AUTO(error) unreadable = { 0 };
	return sandbox_find(&sandbox, &context->state, path, &unreadable) < 0 || sandbox.dir >= 0;
}

/* As git has it: a stray empty .git, or one that another user left in /tmp, does not widen the project. */
static bool is_work_tree(const struct context *context, const char *path)
{
	AUTO_FREE char *git = path_join(path, ".git");
	AUTO_FREE char *head = path_join(git, "HEAD");
	struct stat top;
	struct stat status;
	if (stat(path, &top) < 0 || stat(git, &status) < 0 ||
	    (status.st_uid != top.st_uid && status.st_uid != context->user->uid))
		return false;
	return S_ISREG(status.st_mode) || file_exists(AT_FDCWD, head);
}

static char *find_enclosing(const struct context *context, bool (*test)(const struct context *, const char *))
{
	AUTO_FREE char *path = xstrdup(context->user->cwd);
	for (; !objection_to(context->user, path); replace_text(&path, path_parent(path)))
		if (test(context, path))
			return take_ptr(&path);
	return NULL;
}

static bool is_still_reviewed(const struct context *context, const char *path)
{
	AUTO(sandbox) sandbox = SANDBOX_INIT;
	AUTO(error) unreadable = { 0 };
	return sandbox_find(&sandbox, &context->state, path, &unreadable) == 0 && sandbox_is_reviewed(&sandbox);
}

static void recall(const struct context *context, struct strv *typed)
{
	enum action action = context->policy->action;
	if (action == ACTION_CHECK_DIFF)
		state_recall(&context->state, RECORD_LAST_RUN, typed);
	if (action == ACTION_SYNC_OUT)
		state_recall(&context->state, RECORD_LAST_REVIEW, typed);
	for (size_t i = 0; action == ACTION_SYNC_OUT && i < typed->len; i++)
		if (!is_still_reviewed(context, typed->items[i]))
			strv_free(typed);

	AUTO_FREE char *names = join_quoted(typed);
	if (typed->len)
		report_warning(context->report, "taking the project%s %s: %s", plural(typed->len),
			       action == ACTION_CHECK_DIFF ? "of the latest run" : "last reviewed", names);
}

static int fail_undecided(const struct context *context, struct error *err)
{
	AUTO(strv) candidates = { 0 };
	sandbox_list_pending(&context->state, &candidates);
	AUTO_FREE char *names = join_quoted(&candidates);
	if (candidates.len)
		return fail_usage(
			err, "this directory is in no project; name one of those with pending changes: %s", names);
	return fail_usage(err, "this directory is in no project, and none has pending changes; name the project");
}

int choose_projects(const struct context *context, struct strv *paths, struct error *err)
{
	AUTO(strv) typed = { 0 };
	strv_extend(&typed, &context->policy->projects);
	char *enclosing = typed.len ? NULL : find_enclosing(context, has_sandbox);
	if (enclosing || (!typed.len && (enclosing = find_enclosing(context, is_work_tree))))
		strv_take(&typed, enclosing);
	if (!typed.len && context->policy->action == ACTION_RUN)
		strv_add(&typed, ".");
	if (!typed.len)
		recall(context, &typed);
	if (!typed.len)
		return fail_undecided(context, err);

	vec_each(path, &typed)
		if (add_project(context, *path, paths, err) < 0)
			return -1;
	return 0;
}

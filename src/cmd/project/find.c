#include "cmd/project/find.h"

#include <ctype.h>
#include <errno.h>
#include <time.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/process.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "base/words.h"
#include "cmd/project/moved.h"
#include "cmd/project/paths.h"
#include "cmd/run/mode.h"
#include "config/options.h"
#include "plan/host/resolve.h"
#include "state/reviews.h"
#include "state/served_mark.h"

/* --chat has a directory for each day in place of a project. Makes it, unless this is a dry run. */
static char *chat_directory(const struct context *context, struct error *err)
{
	const struct policy *policy = context->policy;
	const struct agent *agent = policy->runs ? policy->runs : policy->sections.agents.items;
	if (!agent) {
		(void)fail_usage(err, "--chat needs an agent; add --agent NAME, or name one after --");
		return NULL;
	}
	time_t now = time(NULL);
	struct tm today = { 0 };
	localtime_r(&now, &today);
	AUTO_FREE char *path = xasprintf("%s/Documents/agentwrap/%s/%04d-%02d-%02d", context->user->home,
					 agent->name, today.tm_year + 1900, today.tm_mon + 1, today.tm_mday);
	if (policy->dry_run || dir_make_path(path) == 0)
		return resolve_loosely(path);
	error_set_errno(err, "cannot create %s", path);
	return NULL;
}

/* Why a directory cannot be a project, or NULL. */
static const char *why_no_project(const struct user *user, const char *path)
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

static bool is_program(const struct policy *policy, const char *name)
{
	AUTO_FREE char *path = process_find(name);
	return path || agents_find(&policy->known, name);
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
	AUTO_FREE char *line = words_quote(&words);
	return fail_usage(err, "there is no directory '%s'; to run the command of that name: agentwrap %s", program,
			  line);
}

/* Of any name, so that a forgotten or new name still finds the project. */
static bool has_sandbox(const struct context *context, const char *path)
{
	AUTO(sandbox) sandbox = SANDBOX_INIT;
	AUTO(error) unreadable = { 0 };
	AUTO(sandbox_list) others = { 0 };
	if (sandbox_find(&sandbox, &context->state, path, &unreadable) < 0 || sandbox.dir >= 0)
		return true;
	sandbox_list_load(&others, &context->state, path);
	return others.len;
}

static bool has_changes(const struct context *context, const char *path)
{
	AUTO(sandbox) sandbox = SANDBOX_INIT;
	AUTO(error) unreadable = { 0 };
	sandbox_find(&sandbox, &context->state, path, &unreadable);
	return sandbox_has_layer(&sandbox);
}

/* The action that the first two words spell, as in "sync in"; or NULL. */
static const char *action_in_two_words(const struct strv *words)
{
	AUTO_FREE char *flag = words->len > 1 ? xasprintf("%s-%s", words->items[0], words->items[1]) : NULL;
	const struct option *option = flag ? option_by_flag(flag) : NULL;
	return option && option->group == GROUP_ACTIONS ? option->flag : NULL;
}

static int fail_missing(const struct context *context, const char *typed, struct error *err)
{
	const struct policy *policy = context->policy;
	error_set_errno(err, "cannot find the project %s", typed);
	AUTO_FREE char *path = path_absolute(context->user->cwd, typed);
	if (err->code == ENOENT && has_changes(context, path))
		return fail_advice(err,
				   "its sandbox has pending changes, so if you moved it, name its new place or "
				   "move it back");
	const struct option *action = policy->action_flag ? option_by_flag(policy->action_flag) : NULL;
	bool lacks_value =
		action && action->arity == ARG_OPTIONAL && !action->words && !policy->label && !policy->log;
	bool may_be_value =
		policy->serving.address ? isdigit((unsigned char)typed[strlen(typed) - 1]) : lacks_value;
	if (err->code == ENOENT && may_be_value)
		return fail_advice(err, "if that is no project, write --%s=%s", policy->action_flag, typed);
	if (err->code != ENOENT || strchr(typed, '/') || policy->action_flag || policy->command.len)
		return fail_advice(err, "check the path");

	const char *spelled = action_in_two_words(&policy->projects);
	if (spelled)
		return fail_usage(err, "there is no directory '%s'; did you mean: agentwrap --%s", typed, spelled);
	const char *guessed = option_guess_flag(typed);
	if (guessed && is_program(policy, typed)) {
		(void)fail_with_spelling(policy, typed, err);
		return fail_advice(err, "or did you mean: agentwrap --%s", guessed);
	}
	const char *flag = option_suggest_flag(typed);
	bool is_action = guessed || (flag && option_by_flag(flag)->group == GROUP_ACTIONS);
	if (is_action && (streq(flag, typed) || !is_program(context->policy, typed)))
		return fail_usage(err, "there is no directory '%s'; did you mean: agentwrap --%s", typed, flag);
	if (is_program(context->policy, typed))
		return fail_with_spelling(policy, typed, err);
	return fail_advice(err, "check the path, and put a command after --");
}

static int add_project(const struct context *context, const char *typed, struct strv *paths, struct error *err)
{
	const struct action_info *action = action_of(context->policy);
	struct stat status;
	AUTO_FREE char *path = realpath(typed, NULL);
	if (!path && errno == ENOENT && action->project_optional) {
		AUTO_FREE char *gone = path_absolute(context->user->cwd, typed);
		strv_take(paths, resolve_loosely(gone));
		return 0;
	}
	if (!path || stat(path, &status) < 0)
		return fail_missing(context, typed, err);
	if (!S_ISDIR(status.st_mode) && !action->runs_command && context->policy->action_flag)
		return fail(err, "%s is not a directory; --%s takes a whole project, and no file in one", typed,
			    context->policy->action_flag);
	if (!S_ISDIR(status.st_mode))
		return fail(err, "%s is not a directory; name the project's directory, and put a command after --",
			    typed);

	AUTO_FREE char *no_project = mode_none_project(context->user);
	bool only_named = streq(path, no_project) && !action->creates_sandbox;
	if (only_named && action->applies_changes)
		return fail(
			err,
			"that sandbox has no project to apply its files to; take them with --check-diff --patch");
	const char *reason = only_named ? NULL : why_no_project(context->user, path);
	if (reason)
		return fail(err, "%s %s, so it cannot be a project; name the directory that you work in", path,
			    reason);
	if (strv_has(paths, path))
		return 0;
	vec_each(other, paths)
		if (path_within(path, *other) || path_within(*other, path))
			return fail(err, "one of %s and %s holds the other; name only the outer one", *other, path);
	strv_add(paths, path);
	return 0;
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

static char *find_enclosing(const struct context *context, const char *start,
			    bool (*test)(const struct context *, const char *))
{
	AUTO_FREE char *path = xstrdup(start);
	for (; !why_no_project(context->user, path); replace_text(&path, path_parent(path)))
		if (test(context, path))
			return take_ptr(&path);
	return NULL;
}

/* What is pending there is no part of this project's review, which may well say that it is in sync. */
static void warn_of_changes_above(const struct context *context, const char *project)
{
	AUTO_FREE char *parent = path_parent(project);
	AUTO_FREE char *above = find_enclosing(context, parent, has_changes);
	if (above && (action_of(context->policy)->runs_command || has_sandbox(context, project)))
		report_warning(
			context->report,
			"the project is %s, but the sandbox of %s has pending changes; name that directory for them",
			project, above);
}

/* One stray run in a directory of checkouts must not show them all to each later run. */
static char *find_implied(const struct context *context)
{
	const char *cwd = context->user->cwd;
	AUTO_FREE char *tree = find_enclosing(context, cwd, is_work_tree);
	AUTO_FREE char *project = find_enclosing(context, cwd, has_sandbox);
	if (!project || (tree && path_inside(tree, project)))
		replace_text(&project, find_enclosing(context, cwd, moved_has_sandbox));
	if (!project || (tree && path_inside(tree, project)))
		replace_text(&project, take_ptr(&tree));
	if (project)
		warn_of_changes_above(context, project);
	return take_ptr(&project);
}

/* The project that a word names a part of, for the caller to free; NULL if it names a project, or nothing. */
static char *find_project_around(const struct context *context, const char *typed)
{
	struct stat status;
	AUTO_FREE char *path = paths_resolve(context, typed);
	AUTO_FREE char *real = realpath(typed, NULL);
	bool is_dir = real && stat(real, &status) == 0 && S_ISDIR(status.st_mode);
	/* As in git, a link is itself unless a slash follows it. */
	bool is_link = lstat(typed, &status) == 0 && S_ISLNK(status.st_mode);
	if (is_dir ? !is_link && (has_sandbox(context, real) || moved_has_sandbox(context, real))
		   : has_changes(context, path))
		return NULL;
	AUTO_FREE char *parent = path_parent(path);
	char *project = find_enclosing(context, parent, has_sandbox);
	if (!project)
		project = find_enclosing(context, parent, moved_has_sandbox);
	return project || is_dir ? project : find_enclosing(context, parent, is_work_tree);
}

/* A user of git reads such a word as a filter, and would be told that nothing is pending. */
static int check_not_part(const struct context *context, const char *path, struct error *err)
{
	AUTO_FREE char *whole = has_sandbox(context, path) ? NULL : find_enclosing(context, path, has_changes);
	if (!whole || moved_has_sandbox(context, path))
		return 0;
	return fail_usage(err, "%s has no sandbox, but lies in the project %s; name that", path, whole);
}

/* A full path would match nothing, and so protect nothing from a sync. */
static int check_patterns(const struct strv *patterns, const char *project, struct error *err)
{
	AUTO_FREE char *nested = path_join(project, project + 1);
	vec_each(pattern, patterns)
		if (path_inside(*pattern, project) && !file_exists(AT_FDCWD, nested))
			return fail_usage(err, "a pattern's leading / is the top of the project; write /%s for %s",
					  path_below(*pattern, project), *pattern);
	return 0;
}

static int check_choice(const struct context *context, const char *path, struct error *err)
{
	const struct policy *policy = context->policy;
	bool runs = action_of(policy)->runs_command;
	if (runs && check_patterns(&policy->hide, path, err) < 0)
		return -1;
	if (runs && policy->after.value == AFTER_KEEP)
		return 0;
	if (!runs && check_not_part(context, path, err) < 0)
		return -1;
	return check_patterns(&policy->sync_exclude, path, err) < 0 ? -1
								    : check_patterns(&policy->sync_only, path, err);
}

static bool is_still_reviewed(const struct context *context, const char *path)
{
	AUTO(sandbox) sandbox = SANDBOX_INIT;
	AUTO(error) unreadable = { 0 };
	return sandbox_find(&sandbox, &context->state, path, &unreadable) == 0 &&
	       reviews_have(&sandbox, REVIEW_LATEST);
}

static void add_fallback(const struct context *context, struct strv *typed)
{
	enum fallback fallback = action_of(context->policy)->fallback;
	bool reviewed = fallback == FALLBACK_LAST_REVIEW;
	if (fallback != FALLBACK_NONE)
		state_read_projects(&context->state, reviewed ? RECORD_LAST_REVIEW : RECORD_LAST_RUN, typed);
	for (size_t i = 0; reviewed && i < typed->len; i++)
		if (!is_still_reviewed(context, typed->items[i]))
			strv_free(typed);

	AUTO_FREE char *names = words_quote(typed);
	if (typed->len)
		report_warning(context->report, "taking the project%s %s: %s", plural(typed->len),
			       reviewed ? "last reviewed" : "of the latest run", names);
}

static int fail_undecided(const struct context *context, struct error *err)
{
	AUTO(strv) candidates = { 0 };
	AUTO(sandbox_list) sandboxes = { 0 };
	sandbox_list_load(&sandboxes, &context->state, NULL);
	vec_each(entry, &sandboxes)
		if (entry->has_layer && !strv_has(&candidates, entry->project))
			strv_add(&candidates, entry->project);
	AUTO_FREE char *names = words_quote(&candidates);
	if (candidates.len)
		return fail_usage(
			err, "this directory is in no project; name one of those with pending changes: %s", names);
	return fail_usage(err, "this directory is in no project, and none has pending changes; name the project");
}

/* Such a sandbox has no project that the user would know to name. */
static char *find_served_without_project(const struct context *context)
{
	const struct policy *policy = context->policy;
	if (!policy->name || policy->projects.len || action_of(policy)->creates_sandbox)
		return NULL;
	AUTO(sandbox) sandbox = SANDBOX_INIT;
	AUTO(error) unreadable = { 0 };
	AUTO_FREE char *no_project = mode_none_project(context->user);
	sandbox_find(&sandbox, &context->state, no_project, &unreadable);
	return served_mark_on(&sandbox) == SERVED_MARK_NONE ? NULL : take_ptr(&no_project);
}

int find_projects(const struct context *context, struct strv *paths, struct error *err)
{
	if (context->policy->chat) {
		char *dir = chat_directory(context, err);
		if (dir)
			strv_take(paths, dir);
		return dir ? 0 : -1;
	}
	if (action_of(context->policy)->runs_command && context->policy->mode.value == MODE_NONE &&
	    !context->policy->projects.len) {
		strv_take(paths, mode_none_project(context->user));
		return 0;
	}

	AUTO(strv) typed = { 0 };
	vec_each(word, &context->policy->projects) {
		char *around = action_of(context->policy)->takes_paths ? find_project_around(context, *word) : NULL;
		strv_take(&typed, around ? around : xstrdup(*word));
	}
	char *implied = find_served_without_project(context);
	if (!implied && !typed.len)
		implied = find_implied(context);
	if (implied)
		strv_take(&typed, implied);
	if (!typed.len && action_of(context->policy)->creates_sandbox)
		strv_add(&typed, ".");
	if (!typed.len)
		add_fallback(context, &typed);
	if (!typed.len)
		return fail_undecided(context, err);

	vec_each(path, &typed)
		if (add_project(context, *path, paths, err) < 0 || check_choice(context, *vec_last(paths), err) < 0)
			return -1;
	return 0;
}

int find_sandboxes(struct context *context, struct sandbox_list *sandboxes, struct error *err)
{
	const struct policy *policy = context->policy;
	AUTO(strv) paths = { 0 };
	if (state_open(&context->state, context->user, false, err) < 0)
		return -1;
	vec_each(typed, &policy->projects)
		if (add_project(context, *typed, &paths, err) < 0)
			return -1;
	if (!paths.len)
		sandbox_list_load(sandboxes, &context->state, NULL);
	vec_each(path, &paths)
		sandbox_list_load(sandboxes, &context->state, *path);
	if (policy->name_origin.rank == RANK_COMMAND_LINE)
		sandbox_list_keep_named(sandboxes, policy->name);
	return 0;
}

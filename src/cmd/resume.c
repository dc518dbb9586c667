/* --resume: puts the latest run's command line together again, and runs it. */
#include "cmd/resume.h"

#include "base/escape.h"
#include "base/path.h"
#include "base/text.h"
#include "cmd/project/open.h"
#include "cmd/project/policy.h"
#include "config/argv.h"
#include "config/live_grants.h"
#include "state/latest_run.h"

int resume_record(const struct context *context, const struct projects *projects, const struct strv *paths,
		  struct error *err)
{
	const struct policy *policy = context->policy;
	struct latest_run run = { { (char *[]){ context->user->cwd }, 1 },
				  *paths,
				  policy->typed_options,
				  policy->typed_command,
				  policy->later_grants };
	vec_each(project, projects)
		if (latest_run_write(&project->files.sandbox, &run) < 0)
			return fail_errno(err, "cannot record the run of %s", project->files.sandbox.label);
	return 0;
}

void resume_advise(const struct context *context, const struct strv *paths)
{
	const struct policy *policy = context->policy;
	if (!policy->runs || !policy->runs->resume.len)
		return;
	AUTO_FREE char *project = escape_shell(paths->items[0]);
	report_note(context->report, "continue the conversation with: agentwrap --resume%s%s %s",
		    policy->name ? " --name " : "", policy->name ? policy->name : "", project);
}

static int read_latest(struct context *context, struct latest_run *latest, struct error *err)
{
	AUTO(projects) projects = { 0 };
	AUTO(strv) paths = { 0 };
	if (projects_look_up(context, &projects, &paths, err) < 0)
		return -1;
	const struct sandbox *sandbox = &projects.items->files.sandbox;
	if (sandbox->dir < 0 || latest_run_read(sandbox, latest) < 0)
		return fail(err, "no run of %s is on record; start one, with its command after --", sandbox->label);
	if (!strv_has(&latest->projects, paths.items[0])) { /* It has moved. */
		strv_free(&latest->projects);
		strv_add(&latest->projects, paths.items[0]);
		replace_text(latest->cwd.items, xstrdup(paths.items[0]));
	}
	vec_each(path, &paths)
		if (!strv_has(&latest->projects, *path))
			return fail_usage(err, "%s was not in the latest run of %s; drop it", *path,
					  sandbox->label);
	return 0;
}

/* The old options are read where they were typed, so the new ones must mean the same there. */
static int check_new_paths(const struct policy *now, const char *cwd, struct error *err)
{
	AUTO(policy) here = { .home = now->home, .cwd = now->cwd };
	AUTO(policy) there = { .home = now->home, .cwd = cwd };
	const char *const *words = (const char *const *)now->typed_options.items;
	if (!words || streq(cwd, now->cwd))
		return 0;
	if (policy_read_argv(&here, words, err) < 0 || policy_read_argv(&there, words, err) < 0)
		return -1;
	bool differs =
		here.image.name && (!same_text(here.image.name, there.image.name) || *here.image.name == '.');
	for (size_t i = 0; i < here.mounts.len; i++)
		differs |= !streq(here.mounts.items[i].source, there.mounts.items[i].source) ||
			   !streq(here.mounts.items[i].dest, there.mounts.items[i].dest);
	return differs ? fail_usage(err, "the run goes on in %s; give full paths", cwd) : 0;
}

/* Words after -- take the place of the command's arguments. With --agent, the command is nothing else. */
static void put_line_together(const struct context *context, const struct latest_run *latest, struct strv *words)
{
	const struct policy *now = context->policy;
	strv_extend(words, &latest->options);
	strv_extend(words, &now->typed_options);
	bool names_agent = false;
	vec_each(word, words)
		names_agent |= text_after(*word, "--agent=") != NULL;
	vec_each(path, &latest->projects)
		if (!path_within(*path, context->user->real_state))
			strv_add(words, *path);
	strv_add(words, "--");
	if (now->typed_command.len && !names_agent && latest->command.len)
		strv_add(words, latest->command.items[0]);
	if (now->typed_command.len && !names_agent && !latest->command.len && now->agent.name) {
		replace_text(vec_last(words), xasprintf("--agent=%s", now->agent.name));
		strv_add(words, "--");
	}
	strv_extend(words, now->typed_command.len ? &now->typed_command : &latest->command);
}

/* What is typed now wins over an earlier --revoke. */
static int take_later_grants(struct policy *policy, const struct policy *now, const struct latest_run *latest,
			     struct error *err)
{
	AUTO(strv) typed = { 0 };
	grant_words_list(now, RANK_COMMAND_LINE, &typed);
	bool closes = now->network.origin.rank == RANK_COMMAND_LINE && now->network.value == NETWORK_NONE;
	vec_each(change, &latest->later_grants)
		if (!strv_has(&typed, *change + 1) &&
		    (!closes || **change == '-' || text_after(*change + 1, WORD_MOUNT)))
			strv_add(&policy->later_grants, *change);
	return later_grants_apply(policy, err);
}

static void continue_conversation(struct policy *policy)
{
	const struct agent *agent = policy->runs;
	if (!agent)
		return;
	AUTO(strv) command = { 0 };
	size_t end = 0;
	for (; end < policy->command.len && !streq(policy->command.items[end], "--"); end++) {
		const char *word = policy->command.items[end];
		AUTO_FREE char *flag = xstrndup(word, *word == '-' ? strcspn(word, "=") : strlen(word));
		if (strv_has(&agent->resume_unless, flag))
			return;
		strv_add(&command, word);
	}
	strv_extend(&command, &agent->resume);
	strv_add_all(&command, (const char *const *)policy->command.items + end);
	strv_free(&policy->command);
	strv_extend(&policy->command, &command);
}

int cmd_resume(struct context *context, struct error *err)
{
	AUTO(latest_run) latest = { 0 };
	if (read_latest(context, &latest, err) < 0 ||
	    check_new_paths(context->policy, latest.cwd.items[0], err) < 0)
		return -1;
	if (chdir(latest.cwd.items[0]) < 0 && chdir(latest.projects.items[0]) < 0)
		return fail_errno(err, "cannot enter %s", latest.projects.items[0]);

	AUTO(strv) list = { 0 };
	put_line_together(context, &latest, &list);
	const char *const *words = (const char *const *)list.items;
	AUTO(user) user = { 0 };
	if (user_probe(&user, err) < 0)
		return -1;
	AUTO(policy) typed = { .home = user.home, .cwd = user.cwd };
	AUTO(policy) policy = { 0 };
	if (policy_read_argv(&typed, words, err) < 0 || policy_load(&policy, &typed, words, &user, err) < 0 ||
	    take_later_grants(&policy, context->policy, &latest, err) < 0)
		return -1;
	continue_conversation(&policy);

	AUTO(context) resumed = context_for(&policy, &user, context->report);
	int code = cmd_run(&resumed, err);
	context->outcome = resumed.outcome;
	return code;
}

/* --grant and --revoke: have the run change what it grants; --save also writes that to the config. */
#include "base/path.h"
#include "base/text.h"
#include "cmd/project/open.h"
#include "cmd/project/sandbox_status.h"
#include "config/live_grants.h"
#include "config/profile.h"
#include "config/save.h"
#include "grants/registries.h"
#include "run/control.h"
#include "state/control_socket.h"

#define RESTART "end the run, and give it to --resume"

struct request {
	struct strv words; /* for the run, with each profile as what it grants */
	struct strv typed; /* for the config and the user, with each profile by its name */
};

static void request_free(struct request *request)
{
	strv_free(&request->words);
	strv_free(&request->typed);
}

/* Adds a profile's grants, with the registries that the user's settings name for it. */
static int add_with_registries(const struct context *context, const struct strv *paths, const struct grants *grants,
			       struct strv *words, struct error *err)
{
	struct policy policy = *context->policy;
	policy.grants = *grants;
	struct report silent = { VERBOSITY_SILENT };
	AUTO(facts) facts = { context->user, &policy, paths, environ };
	if (facts_gather(&facts, &silent, err) < 0)
		return -1;
	AUTO(extended_grants) extended;
	grants_add_registries(&extended, &facts);
	grant_words_list(&(struct policy){ .grants = extended.grants }, RANK_PROFILE, words);
	return 0;
}

static int add_profile(const struct context *context, const struct strv *paths, const char *name,
		       struct request *request, struct error *err)
{
	AUTO(policy) alone = { .home = context->user->home, .cwd = context->user->cwd };
	AUTO_FREE char *dir = profiles_dir(context->user->state);
	if (policy_read_profile(&alone, name, dir, err) < 0)
		return -1;
	if (alone.restart_key)
		return fail(err, "profile %s has more than hosts and ports (%s), so it needs a restart; " RESTART,
			    name, alone.restart_key);
	strv_take(&request->typed, xasprintf("--profile=%s", name));
	return add_with_registries(context, paths, &alone.grants, &request->words, err);
}

static int read_request(const struct context *context, struct request *request, struct error *err)
{
	const struct policy *policy = context->policy;
	if (policy->restart_flag)
		return fail_usage(err, "--%s cannot change during a run; %s", policy->restart_flag,
				  policy->action == ACTION_GRANT ? RESTART : "start a new one without it");
	vec_each(rule, &policy->mounts)
		if (rule->origin.rank == RANK_COMMAND_LINE &&
		    (strchr(rule->source, ':') || strchr(rule->dest, ':')))
			return fail(err, "a path with a colon needs --mount-to-ro, and so a restart; " RESTART);
	grant_words_list(policy, RANK_COMMAND_LINE, &request->words);
	strv_extend(&request->typed, &request->words);
	if (!request->typed.len &&
	    (!policy->profiles.len || vec_last(&policy->profiles)->origin.rank != RANK_COMMAND_LINE))
		return fail_usage(err, "--%s needs to be told what; add an option such as --allow-domain HOST",
				  policy->action_flag);
	return 0;
}

static int fail_idle(const struct context *context, const struct sandbox *sandbox, struct error *err)
{
	if (context->policy->action == ACTION_REVOKE)
		return fail(err,
			    "nothing is running in %s; a saved grant is a line in the config's [project] section",
			    sandbox->label);
	return fail(err, "nothing is running in %s; write --resume for --grant to go on with it, or add --save",
		    sandbox->label);
}

/* Returns whether there is a run. */
static int ask_run(const struct context *context, const struct sandbox *sandbox, const struct strv *words,
		   struct error *err)
{
	AUTO(envelope) reply = ENVELOPE_INIT;
	AUTO_FD int connection = sandbox->dir < 0 ? -1 : control_socket_connect(sandbox, 0);
	if (connection < 0 && sandbox->dir >= 0 && sandbox_status_of(sandbox) == SANDBOX_RUNNING)
		return fail(err, "the run in %s is starting or ending, or has no control socket; try again",
			    sandbox->label);
	if (connection < 0)
		return context->policy->save ? 0 : fail_idle(context, sandbox, err);
	enum request_type type = context->policy->action == ACTION_GRANT ? REQUEST_GRANT : REQUEST_REVOKE;
	return control_request_with(connection, type, words, &reply, err) < 0 ? -1 : 1;
}

static int begin_saving(struct context *context, const struct sandbox *sandbox, const struct strv *words,
			struct config_edit *edit, struct error *err)
{
	const struct user *user = context->user;
	AUTO_FREE char *path = path_join(user->state, "config");
	if (state_open(&context->state, user, true, err) < 0 || config_edit_open(edit, path, user->home, err) < 0)
		return -1;
	return config_edit_add(edit, user->home, sandbox->project, words, err);
}

int cmd_grant(struct context *context, struct error *err)
{
	const struct policy *policy = context->policy;
	AUTO(request) request = { 0 };
	AUTO(projects) projects = { 0 };
	AUTO(strv) paths = { 0 };
	AUTO(config_edit) edit = CONFIG_EDIT_INIT;
	if (read_request(context, &request, err) < 0 || projects_look_up(context, &projects, &paths, err) < 0)
		return -1;
	if (projects.len > 1)
		return fail_usage(err, "--%s is for one run; name one of its projects", policy->action_flag);
	vec_each(rule, &policy->profiles)
		if (rule->origin.rank == RANK_COMMAND_LINE &&
		    add_profile(context, &paths, rule->name, &request, err) < 0)
			return -1;
	const struct sandbox *sandbox = &projects.items->files.sandbox;
	if (policy->save && begin_saving(context, sandbox, &request.typed, &edit, err) < 0)
		return -1;
	int is_running = ask_run(context, sandbox, &request.words, err);
	if (is_running < 0)
		return -1;

	bool is_grant = policy->action == ACTION_GRANT;
	AUTO_FREE char *shown = grant_words_show(&request.typed);
	if (is_running)
		report_note(context->report,
			    is_grant ? "granted %s to the run in %s" : "revoked %s from the run in %s", shown,
			    sandbox->label);
	if (policy->save && config_edit_write(&edit, err) < 0)
		return -1;
	if (policy->save)
		report_note(context->report, "saved %s in %s, for later runs of %s", shown, edit.name,
			    sandbox->project);
	if (policy->json) {
		json_t *result = json_sandbox_result(sandbox, is_grant ? "granted" : "revoked", is_running);
		json_object_set_new(result, "saved", json_boolean(policy->save));
		json_print(&context->view, json_pack("{s[o]}", "projects", result));
	}
	return 0;
}

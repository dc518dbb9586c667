#include "run/agent/sidecar.h"

#include "base/path.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "base/words.h"
#include "plan/environment.h"
#include "plan/host/secrets.h"
#include "run/agent/sidecar_helper.h"
#include "run/agent/sidecar_stdio.h"
#include "state/session.h"

/* The run's policy as it holds for one sidecar. It owns only its two lists, and not what is in them. */
struct own_policy {
	struct policy policy;
};

static void own_policy_free(struct own_policy *own)
{
	free(own->policy.mounts.items);
	free(own->policy.env.items);
}

static void derive(struct policy *own, const struct policy *policy, const struct sidecar *sidecar)
{
	*own = (struct policy){ .home = policy->home,
				.cwd = policy->cwd,
				.projects = policy->projects,
				.command = sidecar->command,
				.known = policy->known,
				.skipped_mounts = policy->skipped_mounts,
				.mount_home = policy->mount_home,
				.mode = policy->mode,
				.clear_env = policy->clear_env,
				.network = policy->network,
				.grants = { .domains = policy->grants.domains,
					    .host_ports = policy->grants.host_ports,
					    .published = policy->grants.published } };
	vec_each(rule, &policy->mounts) {
		vec_push(&own->mounts, *rule);
		if (rule->kind == MOUNT_OVERLAY)
			vec_last(&own->mounts)->kind = MOUNT_RO;
	}
	vec_each(rule, &sidecar->mounts)
		vec_push(&own->mounts, *rule);
	vec_each(rule, &policy->env)
		vec_push(&own->env, *rule);
	vec_each(rule, &sidecar->env)
		vec_push(&own->env, *rule);
}

static bool is_own(const struct sidecar *sidecar, struct origin origin)
{
	vec_each(rule, &sidecar->mounts)
		if (rule->origin.label == origin.label)
			return true;
	return false;
}

/* What the command can write could make the sidecar run anything, and so give its secrets away. */
static int hide_writable(struct facts *facts, const struct facts *run, const struct sidecar *sidecar,
			 struct error *err)
{
	AUTO(strv) hidden = { 0 };
	vec_each(mount, &run->mounts)
		if (mount->kind == MOUNT_RW)
			strv_add(&hidden, mount->source);
	strv_extend(&hidden, run->projects);
	vec_each(path, &hidden)
		if (secrets_add(facts, *path, sidecar->origin, err) < 0)
			return -1;

	size_t kept = 0;
	vec_each(mount, &facts->mounts) {
		if (is_own(sidecar, mount->origin) || !facts_writable_root(run, mount->source)) {
			facts->mounts.items[kept++] = *mount;
		} else {
			free(mount->source);
			free(mount->dest);
		}
	}
	facts->mounts.len = kept;
	return 0;
}

/* A project's mount brings what is mounted in it along. The shell's history is the command's. */
static void drop_commands_steps(struct plan *plan, const struct sidecar *sidecar, const char *history)
{
	for (size_t i = plan->steps.len; i > 0; i--) {
		const struct step *step = &plan->steps.items[i - 1];
		bool comes_along = false;
		vec_each(above, &plan->steps)
			comes_along |= above->kind == STEP_PROJECT && path_inside(step->dest, above->dest);
		if ((comes_along && !is_own(sidecar, step->origin)) ||
		    (step->kind == STEP_RW && streq(step->source, history)))
			plan_remove(plan, i - 1);
	}
	plan_order(plan);
}

/* The variables and files that lead to the run's proxy or NAT are needed here too. Their helpers are not. */
static int plan_inside(struct plan *plan, const struct facts *run, const struct sidecar *sidecar,
		       const char *session, struct error *err)
{
	AUTO(own_policy) own;
	derive(&own.policy, run->policy, sidecar);
	AUTO(facts) facts = { run->user, &own.policy, run->projects, run->environment, run->stand_in };
	const struct image_root *root =
		run->sidecar_roots ? &run->sidecar_roots[sidecar - run->policy->sections.sidecars.items] : NULL;
	facts.is_sidecar = true;
	facts.root = root && root->dir ? root : NULL;
	struct report repeats = { VERBOSITY_SILENT };
	struct grant_context context = { plan, &facts, &own.policy.grants, &repeats };
	if (facts_gather(&facts, &repeats, err) < 0 || grant_nat(&context, err) < 0 ||
	    grant_domains(&context, err) < 0)
		return -1;
	plan_drop_helpers(plan);
	if (hide_writable(&facts, run, sidecar, err) < 0)
		return -1;

	const struct strv none = { 0 };
	if (sidecar->sees_project) {
		strv_extend(&facts.git_dirs, &run->git_dirs);
	} else {
		facts.projects = &none;
		replace_text(&facts.cwd, xstrdup(run->user->real_home));
	}
	AUTO_FREE char *history = session_history_path(session);
	if (plan_build(plan, &facts, history, err) < 0)
		return -1;
	drop_commands_steps(plan, sidecar, history);
	vec_each(step, &plan->steps)
		if (step->origin.rank == RANK_BUILT_IN && !is_own(sidecar, step->origin))
			step->origin.label = "built-in"; /* Some labels belong to the facts, which end here. */
	return 0;
}

static void warn_if_shared(const struct grant_context *context, const struct mount_rule *rule)
{
	const struct facts *facts = context->facts;
	AUTO_FREE char *real = resolve_loosely(rule->source);
	const char *shown = facts_writable_root(facts, real);
	vec_each(mount, &facts->mounts)
		if (!mount->system && path_within(real, mount->source) && !facts_hides(facts, real, mount->source))
			shown = mount->source;
	bool holds_project = false;
	vec_each(project, facts->projects)
		holds_project |= path_within(real, *project) || path_within(*project, real);
	if (holds_project && rule->kind == MOUNT_RW)
		report_warning(context->report,
			       "%s: what the sidecar writes to the project there bypasses review; "
			       "use project = true instead",
			       rule->origin.label);
	else if (shown && !rule->internal)
		report_warning(context->report, "%s: the command can read %s too, within %s; the key mask hides it",
			       rule->origin.label, rule->source, shown);
}

static void note_grants(struct grant_context *context, const struct sidecar *sidecar)
{
	struct plan *plan = context->plan;
	AUTO_FREE char *command = words_quote(&sidecar->command);
	plan_note_grant(plan, "sidecar", sidecar->origin, "%s, by %s%s: %s", sidecar->name,
			transport_words[sidecar->transport.value], sidecar->sees_project ? ", in the project" : "",
			command);
	vec_each(rule, &sidecar->mounts) {
		plan_note_grant(plan, "sidecar", rule->origin, "%s has %s %s", sidecar->name,
				rule->kind == MOUNT_RW ? "rw" : "ro", rule->source);
		warn_if_shared(context, rule);
	}
	vec_each(rule, &sidecar->env)
		if (rule->verb == ENV_KEEP && sidecar->sees_project)
			report_warning(context->report,
				       "%s: the sidecar may run what the command writes in the project, and so "
				       "give %s away; drop project = true if it can do without",
				       rule->origin.label, rule->text);
	vec_each(rule, &sidecar->env)
		plan_note_grant(plan, "sidecar", rule->origin, "%s has $%.*s", sidecar->name,
				(int)strcspn(rule->text, "="), rule->text);
}

static int plan_sidecar(struct grant_context *context, const struct sidecar *sidecar, const char *session,
			struct error *err)
{
	AUTO(plan) inside = { 0 };
	if (plan_inside(&inside, context->facts, sidecar, session, err) < 0)
		return fail_context(err, "sidecar %s", sidecar->name);
	note_grants(context, sidecar);
	sidecar_helper_plan(context->plan, sidecar, &inside, context->facts->policy->no_log ? NULL : session);
	return sidecar->transport.value == TRANSPORT_STDIO
		       ? sidecar_stdio_plan(context->plan, sidecar, context->facts->root, err)
		       : 0;
}

/* Names and paths hold nothing that needs quoting; config/sections.h sees to that. */
static char *describe_servers(const struct grant_context *context, const struct agent *agent)
{
	AUTO(strv) servers = { 0 };
	vec_each(sidecar, &context->facts->policy->sections.sidecars) {
		const char *form = sidecar->transport.value == TRANSPORT_HTTP ? agent->mcp_http : agent->mcp_stdio;
		AUTO_FREE char *command = sidecar_stdio_path(sidecar->name);
		AUTO_FREE char *url =
			xasprintf("http://127.0.0.1:%d%s", sidecar->port, sidecar->path ? sidecar->path : "/mcp");
		if (form)
			strv_take(&servers, words_fill(form, ARGV("@NAME@", sidecar->name, "@COMMAND@", command,
								  "@URL@", url)));
		else if (agent == context->facts->policy->runs)
			report_note(context->report, "profile %s has no way to tell it of the sidecar %s",
				    agent->name, sidecar->name);
	}
	return words_join(&servers, ", ");
}

/* A directory that is shown read-only has no room for one more entry, so it is rebuilt with the same ones. */
static int make_room(struct grant_context *context, const char *path, struct origin origin, struct error *err)
{
	AUTO(strv) names = { 0 };
	AUTO_FD int dir = plan_has_place(context->plan, path) ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
	if (dir >= 0 && dir_list(dir, &names) < 0)
		return fail_errno(err, "cannot list %s", path);
	plan_add(context->plan, STEP_TMPFS, path, NULL, origin)->mode = 0700;
	vec_each(name, &names) {
		AUTO_FREE char *entry = path_join(path, *name);
		if (grant_show(context, STEP_RO, entry, entry, origin, err) < 0)
			return -1;
	}
	return 0;
}

/* Leaves *file NULL if its place is in state that the run does not provide. */
static int place_file(struct grant_context *context, const struct agent *agent, char **file, struct error *err)
{
	if (!agent->mcp_place) {
		*file = xasprintf(SIDECAR_STDIO_DIR "%s.json", agent->name);
		return 0;
	}
	vec_each(state, &context->facts->states) {
		if (state->rule != agent->states.items)
			continue;
		AUTO_FREE char *top =
			xasprintf("%s/%.*s", state->real, (int)strcspn(agent->mcp_place, "/"), agent->mcp_place);
		*file = path_join(state->real, agent->mcp_place);
		return make_room(context, top, (struct origin){ RANK_BUILT_IN, agent->origin.label }, err);
	}
	report_warning(context->report,
		       "%s learns of sidecars through its state, which the profile does not provide here; "
		       "drop what mounts or skips it",
		       agent->name);
	return 0;
}

/* By the words, file or variable that its profile describes. The agent's state must have been planned. */
static int tell_agent(struct grant_context *context, const struct agent *agent, struct error *err)
{
	struct plan *plan = context->plan;
	AUTO_FREE char *servers = describe_servers(context, agent);
	AUTO_FREE char *file = NULL;
	if (*servers && place_file(context, agent, &file, err) < 0)
		return -1;
	if (!file)
		return 0;

	const char *const *marks = ARGV("@SERVERS@", servers, "@FILE@", file);
	if (agent->mcp_file) {
		AUTO_FREE char *contents = words_fill(agent->mcp_file, marks);
		plan_add(plan, STEP_FILE, file, contents, (struct origin){ RANK_BUILT_IN, agent->origin.label });
	}
	if (agent->mcp_variable)
		plan_set_variable(plan, agent->mcp_variable, file, agent->origin.label);
	vec_each(word, &agent->mcp_words)
		if (agent == context->facts->policy->runs)
			strv_take(&plan->profile_words, words_fill(*word, marks));
	return 0;
}

int sidecars_plan(struct grant_context *context, const char *session, struct error *err)
{
	const struct policy *policy = context->facts->policy;
	if (policy->no_sidecars || !policy->sections.sidecars.len)
		return 0;
	vec_each(sidecar, &policy->sections.sidecars)
		if (plan_sidecar(context, sidecar, session, err) < 0)
			return -1;
	vec_each(agent, &context->facts->agents)
		if (tell_agent(context, *agent, err) < 0)
			return -1;
	return 0;
}

#include "agent/sidecar.h"

#include "agent/bridge.h"
#include "agent/keeper.h"
#include "agent/tell.h"
#include "base/escape.h"
#include "base/path.h"
#include "base/text.h"
#include "grant/network.h"
#include "store/session.h"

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
				.chat = policy->chat,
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

static bool is_own(const struct sidecar *sidecar, const struct step *step)
{
	vec_each(rule, &sidecar->mounts)
		if (rule->origin.label == step->origin.label)
			return true;
	return false;
}

/* Whether the command can write at or above the step. A project's mount brings what is mounted in it along. */
static bool is_commands(const struct plan *plan, const struct strv *projects, const struct sidecar *sidecar,
			const struct step *step)
{
	vec_each(above, &plan->steps) {
		bool shared = above == step && sidecar->sees_project &&
			      (step->kind == STEP_PROJECT || strv_has(projects, step->dest));
		bool writable = above->kind == STEP_PROJECT || (above->kind == STEP_RW && !is_own(sidecar, above));
		if (writable && !shared && path_within(step->dest, above->dest))
			return true;
	}
	return false;
}

/* What the command can write could make the sidecar run anything, and so give its secrets away. */
static void drop_writable(struct plan *plan, const struct strv *projects, const struct sidecar *sidecar)
{
	for (size_t i = plan->steps.len; i > 0; i--) {
		const struct step *step = &plan->steps.items[i - 1];
		const struct step *parent = plan_parent(plan, step->dest);
		bool in_own = step->kind == STEP_MASK && parent && is_own(sidecar, parent);
		if (!in_own && !is_own(sidecar, step) && is_commands(plan, projects, sidecar, step))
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
	AUTO(facts) facts = { run->user, &own.policy, run->projects, run->environment };
	strv_extend(&facts.git_dirs, &run->git_dirs);
	struct report repeats = { VERBOSITY_SILENT };
	struct granting granting = { plan, &facts, &own.policy.grants, &repeats };
	if (facts_gather(&facts, &repeats, err) < 0 || grant_nat(&granting, err) < 0 ||
	    grant_domains(&granting, err) < 0)
		return -1;
	plan_drop_helpers(plan);
	if (!sidecar->sees_project)
		replace_text(&facts.cwd, xstrdup(run->user->real_home));
	AUTO_FREE char *history = session_history_path(session);
	if (plan_build(plan, &facts, history, err) < 0)
		return -1;
	drop_writable(plan, run->projects, sidecar);
	return 0;
}

static void warn_if_shared(const struct granting *granting, const struct mount_rule *rule)
{
	const struct facts *facts = granting->facts;
	AUTO_FREE char *real = resolve_loosely(rule->source);
	const char *shown = facts_writable_root(facts, real);
	vec_each(mount, &facts->mounts)
		if (!mount->system && path_within(real, mount->source) && !facts_hides(facts, real, mount->source))
			shown = mount->source;
	if (shown && !rule->internal)
		report_warning(granting->report,
			       "%s: the command can read %s too, within %s; the key mask hides it",
			       rule->origin.label, rule->source, shown);
}

static void note(struct granting *granting, const struct sidecar *sidecar)
{
	struct plan *plan = granting->plan;
	AUTO(buf) command = { 0 };
	vec_each(word, &sidecar->command) {
		AUTO_FREE char *quoted = escape_shell(*word);
		buf_printf(&command, " %s", quoted);
	}
	plan_note_grant(plan, "sidecar", sidecar->origin, "%s, by %s%s:%s", sidecar->name,
			transport_words[sidecar->transport.value], sidecar->sees_project ? ", in the project" : "",
			buf_text(&command));
	vec_each(rule, &sidecar->mounts) {
		plan_note_grant(plan, "sidecar", rule->origin, "%s has %s %s", sidecar->name,
				rule->kind == MOUNT_RW ? "rw" : "ro", rule->source);
		warn_if_shared(granting, rule);
	}
	vec_each(rule, &sidecar->env)
		plan_note_grant(plan, "sidecar", rule->origin, "%s has $%.*s", sidecar->name,
				(int)strcspn(rule->text, "="), rule->text);
}

static int plan_sidecar(struct granting *granting, const struct sidecar *sidecar, const char *session,
			struct error *err)
{
	AUTO(plan) inside = { 0 };
	if (plan_inside(&inside, granting->facts, sidecar, session, err) < 0)
		return fail_context(err, "sidecar %s", sidecar->name);
	note(granting, sidecar);
	keeper_plan(granting->plan, sidecar, &inside, granting->facts->policy->no_log ? NULL : session);
	return sidecar->transport.value == TRANSPORT_STDIO ? bridge_plan(granting->plan, sidecar, err) : 0;
}

int sidecars_plan(struct granting *granting, const char *session, struct error *err)
{
	const struct policy *policy = granting->facts->policy;
	if (policy->no_sidecars || !policy->sections.sidecars.len)
		return 0;
	vec_each(sidecar, &policy->sections.sidecars)
		if (plan_sidecar(granting, sidecar, session, err) < 0)
			return -1;
	vec_each(agent, &granting->facts->agents)
		if (tell_agent(granting, *agent, err) < 0)
			return -1;
	return 0;
}

#include "run/agent/launch.h"

#include "base/sys/file.h"
#include "base/words.h"
#include "config/inner_sandbox.h"
#include "config/providers.h"
#include "grants/net/address.h"
#include "plan/environment.h"

/* An agent may refuse a flag that it gets twice. */
static void add_unless_typed(struct plan *plan, const struct strv *words, const struct strv *command)
{
	vec_each(word, words) {
		bool is_switch = **word == '-' && (word == vec_last(words) || *word[1] == '-');
		if (!is_switch || !strv_has(command, *word))
			strv_add(&plan->profile_words, *word);
	}
}

static bool turns_inner_off(const struct policy *policy)
{
	return policy->runs && policy->runs->inner_off.len && (policy->unattended || !policy->grants.nested.value);
}

void agent_launch_plan(struct grant_context *context)
{
	const struct policy *policy = context->facts->policy;
	const struct agent *agent = policy->runs;
	struct plan *plan = context->plan;
	if (!agent)
		return;
	add_unless_typed(plan, &agent->always, &policy->command);
	if (turns_inner_off(policy))
		strv_extend(&plan->profile_words, &agent->inner_off);
	if (!policy->unattended)
		return;
	add_unless_typed(plan, &agent->unattended, &policy->command);
	vec_each(variable, &agent->unattended_env)
		plan_set_variable(plan, variable->first, variable->second, variable->origin.label);
}

static bool has_state(const struct facts *facts, const struct agent *agent)
{
	vec_each(state, &facts->states)
		if (state->agent == agent)
			return true;
	return false;
}

static void add_host(struct strv *hosts, const char *name, uint16_t port)
{
	AUTO_FREE char *host = host_with_port(name, port);
	if (!strv_has(hosts, host))
		strv_add(hosts, host);
}

static char *describe_network(const struct policy *policy)
{
	if (policy->network.value != NETWORK_NONE)
		return xasprintf("the %s network", network_words[policy->network.value]);
	AUTO(strv) hosts = { 0 };
	vec_each(rule, &policy->grants.domains)
		add_host(&hosts, rule->host, rule->port == 443 ? 0 : rule->port);
	vec_each(rule, &policy->grants.host_ports)
		add_host(&hosts, "localhost", rule->host);
	return hosts.len ? words_join(&hosts, ", ") : xstrdup("no network");
}

static void announce(const struct facts *facts, const struct plan *plan, const struct agent *agent,
		     struct report *report)
{
	const struct policy *policy = facts->policy;
	AUTO_FREE char *network = describe_network(policy);
	AUTO_FREE char *login = agent_login(policy, agent);
	bool with_state = has_state(facts, agent);
	bool is_off = agent == policy->runs && turns_inner_off(policy) && !policy->unattended &&
		      inner_sandbox_is_on(policy, agent);
	report_note(report, "profile %s grants %s%s%s", agent->name, with_state ? "its state and " : "", network,
		    is_off                                 ? "; its own sandbox is off, since it cannot nest here"
		    : plan->nested && agent->inner_off.len ? "; its own sandbox may nest"
							   : "");
	if (with_state && !login && agent->login_help && !strv_has(&policy->command, "login") &&
	    policy->network.value != NETWORK_HOST)
		report_note(
			report,
			"found no login or key for %s, and a browser cannot call back into the sandbox; to log in, %s",
			agent->name, agent->login_help);
}

static void announce_bare_shell(const struct policy *policy, struct report *report)
{
	AUTO(strv) flags = { 0 };
	vec_each(agent, &policy->known)
		vec_each(state, &agent->states)
			if (file_exists(AT_FDCWD, state->path))
				strv_take(&flags, xasprintf("--profile %s", agent->name));
	strv_sort_unique(&flags);
	AUTO_FREE char *choices = words_join(&flags, " or ");
	if (flags.len)
		report_note(report, "this shell has no agent's login or state; to use one here, add %s", choices);
}

void agent_announce(const struct facts *facts, const struct plan *plan, struct report *report)
{
	if (report->verbosity == VERBOSITY_QUIET)
		return;
	vec_each(agent, &facts->policy->sections.agents)
		announce(facts, plan, agent, report);
	if (facts->policy->is_bare_shell)
		announce_bare_shell(facts->policy, report);
}

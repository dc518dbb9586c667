#include "cmd/doctor/agents.h"

#include "base/path.h"
#include "base/sys/process.h"
#include "config/agents.h"
#include "config/profile.h"
#include "config/providers.h"

static void check_profile(struct findings *findings, const struct policy *policy, const char *name, const char *dir)
{
	AUTO(policy) alone = { .home = policy->home, .cwd = policy->cwd };
	AUTO(error) err = { 0 };
	if (policy_read_profile(&alone, name, dir, &err) < 0 || sections_check(&alone.sections, &err) < 0)
		findings_add_fault(findings, "profile", "a run with that profile does not start", &err);
}

static void check_agent(struct findings *findings, const struct policy *policy, const struct agent *agent)
{
	AUTO_FREE char *program = process_find(agent_program(agent));
	if (!program)
		return;
	AUTO_FREE char *place = path_abbreviate(program, policy->home);
	AUTO_FREE char *login = agent_login(policy, agent);
	struct finding finding = { xasprintf("agent-%s", agent->name), login ? GRADE_OK : GRADE_WARNING,
				   xasprintf("%s, %s%s; %s profile %s", place,
					     login ? "logged in by " : "not logged in", login ? login : "",
					     agent->shipped ? "the shipped" : "your", agent->name) };
	if (!login) {
		finding.effect = "it asks for a login, unless its own settings hold a key";
		finding.fix = xasprintf("log in on the host%s%s", agent->login_help ? ", or " : "",
					agent->login_help ? agent->login_help : "");
	}
	vec_push(findings, finding);
}

void check_agents(struct findings *findings, const struct context *context)
{
	AUTO(policy) policy = { .home = context->user->home, .cwd = context->user->cwd };
	AUTO_FREE char *dir = profiles_dir(context->user->state);
	AUTO(strv) own = { 0 };
	AUTO(strv) broken = { 0 };
	profiles_list_own(dir, &own);
	vec_each(name, &own)
		check_profile(findings, &policy, *name, dir);
	agents_learn(&policy, dir, true, &broken);
	vec_each(agent, &policy.known)
		if (agent == agents_find(&policy.known, agent->name))
			check_agent(findings, &policy, agent);
}

#include "config/agents.h"

#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "base/words.h"
#include "config/embedded.h"
#include "config/inner_sandbox.h"
#include "config/profile.h"

#define NO_SECTION \
	"your profile %s has no [agent] section, and so no login; add 'profile = %s' under [run] to extend the shipped one"

static void keep_agent(struct policy *policy, struct policy *alone, const char *name, bool shipped)
{
	struct agent *agent = agents_find(&alone->sections.agents, name);
	if (!agent)
		return;
	agent->shipped = shipped;
	vec_push(&policy->known, *agent);
	*agent = (struct agent){ 0 };
	vec_each(label, &alone->labels)
		strv_take(&policy->labels, take_ptr(label));
}

void agents_load(struct policy *policy, const char *dir, bool whole, struct strv *broken)
{
	const char *const *for_masks = ARGV("owns", "state", "login", "transcripts", "copy");
	AUTO(strv) own = { 0 };
	profiles_list_own(dir, &own);
	vec_each(name, &own) {
		AUTO(policy) alone = { .home = policy->home, .cwd = policy->cwd };
		AUTO(error) mistake = { 0 };
		if (policy_read_profile(&alone, *name, dir, &mistake) < 0) {
			strv_add(broken, *name);
			policy_read_profile_keys(&alone, *name, dir, for_masks);
		}
		keep_agent(policy, &alone, *name, false);
	}
	for (const struct shipped_file *profile = shipped_profiles; profile->name; profile++) {
		AUTO(policy) alone = { .home = policy->home, .cwd = policy->cwd };
		if (strstr((const char *)profile->text, "\n[agent]"))
			policy_read_profile_keys(&alone, profile->name, NULL, whole ? NULL : for_masks);
		keep_agent(policy, &alone, profile->name, true);
	}
}

static int fail_no_agent(const struct policy *policy, const struct name_rule *wanted, struct error *err)
{
	AUTO(strv) names = { 0 };
	vec_each(agent, &policy->known)
		if (!strv_has(&names, agent->name))
			strv_add(&names, agent->name);
	strv_sort(&names);
	AUTO_FREE char *all = words_join(&names, ", ");
	return fail(err, "%s: no profile %s has an [agent] section; write one, or use one of %s",
		    wanted->origin.label, wanted->name, all);
}

static bool is_bare_shell(const struct strv *command)
{
	return !command->len || (command->len == 1 && text_index(ARGV("sh", "bash", "dash", "zsh", "fish", "ksh",
								      "mksh", "csh", "tcsh", "nu", "xonsh"),
								 path_name(command->items[0])) >= 0);
}

/* The config's agent is a default for a run that names no command. */
static const struct name_rule *wanted_agent(const struct policy *policy, const struct policy *typed)
{
	if (typed->agent.name)
		return &typed->agent;
	return policy->agent.name && !typed->command.len && !typed->no_profile ? &policy->agent : NULL;
}

int agents_choose(struct policy *policy, const struct policy *typed, const char *dir, struct name_rules *profiles,
		  struct error *err)
{
	AUTO(strv) broken = { 0 };
	agents_load(policy, dir, false, &broken);
	const struct name_rule *wanted = wanted_agent(policy, typed);
	bool automatic = typed->command.len && !policy->no_profile && !typed->no_profile;
	const char *name = wanted ? wanted->name : automatic ? path_name(typed->command.items[0]) : NULL;
	if (name && (agents_find(&policy->known, name) || strv_has(&broken, name)))
		vec_push(profiles, (struct name_rule){ xstrdup(name) });
	else if (wanted)
		return fail_no_agent(policy, wanted, err);
	policy->unattended = wanted != NULL;
	return 0;
}

static void run_unattended(struct policy *policy, const struct agent *agent)
{
	AUTO(strv) appended = policy->command;
	policy->command = (struct strv){ 0 };
	strv_extend(&policy->command, &agent->command);
	if (!policy->command.len)
		strv_add(&policy->command, agent->name);
	if (agent->subcommand && appended.len) {
		strv_add(&policy->command, agent->subcommand);
		if (streq(appended.items[0], agent->subcommand))
			strv_remove(&appended, 0);
	}
	policy->program_words = policy->command.len;
	strv_extend(&policy->command, &appended);
}

/* As root, nesting would be a way out of the sandbox, so there the agent's own sandbox is turned off instead. */
static void allow_inner_sandboxes(struct policy *policy)
{
	vec_each(agent, &policy->sections.agents)
		if (agent->inner_off.len && !policy->unattended && !policy->grants.nested.origin.label &&
		    geteuid() != 0 && inner_sandbox_is_on(policy, agent))
			policy->grants.nested = (struct choice){ true, agent->origin };
}

static void warn_of_shadow(struct policy *policy)
{
	const char *name = path_name(policy->command.items[0]);
	if (!policy->runs && !policy->no_profile && agents_find(&policy->known, name))
		strv_take(&policy->warnings, xasprintf(NO_SECTION, name, name));
}

int agents_resolve(struct policy *policy, struct error *err)
{
	const struct strv *command = &policy->command;
	if (policy->unattended) {
		policy->runs = agents_find(&policy->sections.agents, policy->agent.name);
		if (!policy->runs)
			return fail(err, NO_SECTION, policy->agent.name, policy->agent.name);
		run_unattended(policy, policy->runs);
	} else if (!is_bare_shell(command)) {
		policy->runs = agents_find(&policy->sections.agents, path_name(command->items[0]));
		policy->program_words = 1;
		warn_of_shadow(policy);
	} else {
		policy->is_bare_shell = !policy->no_profile && !policy->sections.agents.len;
	}
	allow_inner_sandboxes(policy);
	return 0;
}

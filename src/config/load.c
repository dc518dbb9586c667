#include "config/load.h"

#include "base/path.h"
#include "config/agents.h"
#include "config/argv.h"
#include "config/config_file.h"
#include "config/docs.h"
#include "config/migrate.h"
#include "config/mode.h"
#include "config/profile.h"
#include "config/providers.h"
#include "config/serving.h"

static void add_names(struct name_rules *names, const struct name_rules *more)
{
	vec_each(rule, more)
		vec_push(names, (struct name_rule){ xstrdup(rule->name), rule->origin });
}

/* A variable that is a sidecar's secret is no longer the command's, whoever asked to keep it. */
static void unset_sidecar_secrets(struct policy *policy)
{
	vec_each(sidecar, &policy->sections.sidecars)
		vec_each(rule, &sidecar->env)
			if (rule->verb == ENV_KEEP)
				vec_push(&policy->env,
					 (struct env_rule){ ENV_UNSET, xstrdup(rule->text), rule->origin });
}

static int resolve_run(struct policy *policy, const char *state, struct error *err)
{
	if (mode_resolve(policy, err) < 0 || docs_resolve(policy, state, err) < 0 ||
	    agents_resolve(policy, err) < 0)
		return -1;
	unset_sidecar_secrets(policy);
	providers_resolve(policy);
	return grants_resolve(&policy->grants, &policy->network, err);
}

static int read_config(struct policy *policy, const struct policy *typed, const char *path, const char *dir,
		       struct name_rules *profiles, struct error *err)
{
	AUTO(strv) broken = { 0 };
	if (action_of(typed)->runs_command && !typed->dry_run)
		migrate_file(policy, path);
	if (policy_read_config(policy, path, err) < 0)
		return -1;
	if (action_of(typed)->serves) {
		agents_load(policy, dir, false, &broken);
		serving_forget_grants(policy);
	}
	return action_of(typed)->runs_command ? agents_choose(policy, typed, dir, profiles, err) : 0;
}

int policy_read_all(struct policy *policy, const struct policy *typed, const char *const *words, const char *state,
		    struct error *err)
{
	AUTO_FREE char *config = path_join(state, "config");
	AUTO_FREE char *dir = profiles_dir(state);
	AUTO(name_rules) profiles = { 0 };
	if (read_config(policy, typed, config, dir, &profiles, err) < 0)
		return -1;
	add_names(&profiles, &policy->profiles);
	add_names(&profiles, &typed->profiles);
	if (policy_read_profiles(policy, &profiles, dir, err) < 0 || policy_read_argv(policy, words, err) < 0 ||
	    sections_check(&policy->sections, err) < 0 ||
	    (action_of(typed)->serves && serving_resolve(policy, err) < 0))
		return -1;
	policy->config_has_sync_only = policy->sync_only.len > typed->sync_only.len;
	return action_of(typed)->runs_command || action_of(typed)->serves ? resolve_run(policy, state, err) : 0;
}

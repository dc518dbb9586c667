#include "cmd/project/policy.h"

#include "cmd/project/find.h"
#include "config/load.h"

/* If they cannot be found, the action will say why. */
static void find_quietly(const struct policy *policy, const struct user *user, struct strv *paths)
{
	struct report silent = { 0 };
	AUTO(error) ignored = { 0 };
	AUTO(context) context = context_for(policy, user, &silent);
	silent.verbosity = VERBOSITY_SILENT;
	if (state_open(&context.state, user, false, &ignored) < 0 || find_projects(&context, paths, &ignored) < 0)
		strv_free(paths);
}

/* Which projects are meant depends on the policy, so a config with such sections is read twice. */
int policy_load(struct policy *policy, const struct policy *typed, const char *const *words,
		const struct user *user, struct error *err)
{
	*policy = (struct policy){ .home = user->home, .cwd = user->cwd };
	if (policy_read_all(policy, typed, words, user->state, err) < 0)
		return -1;
	AUTO(strv) paths = { 0 };
	if (policy->has_project_sections && action_of(policy)->operands == TAKES_PROJECTS)
		find_quietly(policy, user, &paths);
	if (!paths.len)
		return 0;

	AUTO(policy) general = *policy;
	*policy = (struct policy){ .home = user->home, .cwd = user->cwd, .for_projects = &paths };
	int result = policy_read_all(policy, typed, words, user->state, err);
	policy->for_projects = NULL;
	strv_merge(&policy->warnings, &general.warnings);
	return result;
}

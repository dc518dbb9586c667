#include "config/serving.h"

#include "base/path.h"
#include "config/setters.h"

enum { USUAL_MOST = 256, USUAL_SECONDS = 300, USUAL_IDLE_SECONDS = 1800, USUAL_MEMORY = 512 << 20, ONE_CPU = 1000 };

int set_serve(struct policy *policy, const struct setting *setting, struct error *err)
{
	replace_text(&policy->serving.address, xstrdup(setting->value ? setting->value : setting->option->implied));
	return set_action(policy, setting, err);
}

int set_most_sandboxes(struct policy *policy, const struct setting *setting, struct error *err)
{
	enum { MOST = 10000 };
	const char *text = setting->value;
	long count = text[strspn(text, "0123456789")] ? 0 : strtol(text, NULL, 10);
	if (count < 1 || count > MOST)
		return fail(err, "'%s' is not a number of sandboxes; write one from 1 to %d", text, MOST);
	policy->serving.most = count;
	return 0;
}

int add_server_name(struct policy *policy, const struct setting *setting, struct error *err)
{
	if (strpbrk(setting->value, "/:*, "))
		return fail(err, "'%s' is not a host name; write one like sandboxes.example.org, without a port",
			    setting->value);
	strv_add(&policy->serving.hosts, setting->value);
	return 0;
}

static bool is_agents(const struct policy *policy, const char *path)
{
	vec_each(agent, &policy->known)
		if (path_within_any(path, &agent->places))
			return true;
	return false;
}

static void forget_mounts(struct policy *policy)
{
	struct mount_rules dropped = { 0 };
	size_t kept = 0;
	vec_each(rule, &policy->mounts) {
		if (rule->kind == MOUNT_MASK || (rule->kind != MOUNT_RW && !is_agents(policy, rule->source)))
			policy->mounts.items[kept++] = *rule;
		else
			vec_push(&dropped, *rule);
	}
	policy->mounts.len = kept;
	mount_rules_free(&dropped);
	policy->mount_home = false;
}

void serving_forget_grants(struct policy *policy)
{
	forget_mounts(policy);
	grants_free(&policy->grants);
	env_rules_free(&policy->env);
	name_rules_free(&policy->profiles);
	name_rules_free(&policy->docs);
	policy->grants = (struct grants){ 0 };
	policy->env = (struct env_rules){ 0 };
	policy->profiles = policy->docs = (struct name_rules){ 0 };
	policy->network = policy->mode = (struct choice){ 0 };
	policy->timeout = 0;
	replace_text(&policy->name, NULL);
	replace_text(&policy->box.name, NULL);
}

int serving_resolve(struct policy *policy, struct error *err)
{
	struct serving *serving = &policy->serving;
	struct origin built_in = { RANK_BUILT_IN, "a served sandbox's limit" };
	if (policy->projects.len > 1)
		return fail_usage(err, "--%s takes one project; start a server for each", policy->action_flag);
	if (!policy->projects.len && policy->mode.origin.label && policy->mode.value != MODE_NONE)
		return fail_usage(err, "the mode %s (%s) needs a project; name one", mode_words[policy->mode.value],
				  policy->mode.origin.label);
	if (!policy->projects.len)
		policy->mode = (struct choice){ MODE_NONE, { RANK_BUILT_IN, "no project is named" } };
	if (policy->name && policy->mode.value == MODE_NONE)
		return fail_usage(err, "only a project's sandbox takes --name; name the project, or drop it");

	serving->on = true;
	policy->clear_env = policy->no_profile = policy->no_sidecars = policy->no_log = true;
	policy->after = (struct choice){ AFTER_KEEP };
	if (!policy->timeout)
		policy->timeout = USUAL_SECONDS * 1000L;
	if (!serving->most)
		serving->most = USUAL_MOST;
	if (!serving->expiry && serving->address)
		serving->expiry = USUAL_IDLE_SECONDS * 1000L;
	if (!policy->limits.memory.value)
		policy->limits.memory = (struct limit){ USUAL_MEMORY, built_in };
	if (!policy->limits.cpus.value)
		policy->limits.cpus = (struct limit){ ONE_CPU, built_in };
	return 0;
}

/* Its overlay was what kept a mount around the project from showing the real files. */
void serving_drop_project(struct policy *policy, const char *project)
{
	struct origin origin = { RANK_COMMAND_LINE, "the mode none" };
	if (project)
		vec_push(&policy->mounts, (struct mount_rule){ MOUNT_MASK, MISSING_SKIP, xstrdup(project),
							       xstrdup(project), origin });
	strv_free(&policy->projects);
	strv_free(&policy->hide);
	policy->dirty.value = DIRTY_INCLUDE;
}

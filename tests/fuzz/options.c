/* A command line, with one word on each line of the input. */
#include "config/options.h"

#include "config/argv.h"
#include "policy.h"

/* As a flag, and so before the command. */
static bool was_typed(const struct strv *words, const struct policy *policy, const char *flag)
{
	for (size_t i = 0; i < words->len - policy->command.len; i++) {
		const char *rest = text_after(words->items[i], flag);
		if (rest && (!*rest || *rest == '='))
			return true;
	}
	return false;
}

static void check_command(const struct strv *words, const struct strv *command)
{
	if (!command->len)
		return;
	assert(command->len < words->len);
	char **tail = words->items + words->len - command->len;
	assert(streq(tail[-1], "--") && same_lists(command, &(struct strv){ tail, command->len }));
}

static void check_nothing_unasked(const struct strv *words, const struct policy *policy)
{
	const struct grants *grants = &policy->grants;
	const struct {
		bool given;
		const char *flag;
	} risks[] = {
		{ policy->force, "--force" },
		{ policy->sync_risky, "--sync-risky" },
		{ policy->mount_home, "--mount-home" },
		{ policy->as_root, "--root" },
		{ policy->mode.value, "--mode" },
		{ policy->after.value, "--after" },
		{ policy->network.value, "--allow-net" },
		{ grants->domains.len, "--allow-domain" },
		{ grants->ssh_hosts.len, "--allow-ssh" },
		{ grants->x11.value, "--allow-x11" },
		{ grants->dbus.value, "--allow-dbus" },
		{ grants->capabilities.len, "--cap-add" },
	};
	for (size_t i = 0; i < ARRAY_LEN(risks); i++)
		assert(!risks[i].given || was_typed(words, policy, risks[i].flag));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	AUTO(strv) words = { 0 };
	AUTO(policy) policy = POLICY_INIT;
	AUTO(error) err = { 0 };
	strv_split(&words, (const char *)data, len, '\n');
	if (!words.len)
		return 0;
	if (!succeeded(policy_read_argv(&policy, (const char *const *)words.items, &err), &err)) {
		assert(err.usage);
		return 0;
	}

	check_command(&words, &policy.command);
	check_nothing_unasked(&words, &policy);
	assert(policy.action_flag ? text_after(action_of(&policy)->name, policy.action_flag) != NULL
				  : action_of(&policy)->runs_command);
	vec_each(project, &policy.projects)
		assert(**project && **project != '-' && strv_has(&words, *project));
	vec_each(rule, &policy.mounts)
		assert(*rule->source == '/' && rule->if_missing == MISSING_FAIL);
	check_policy(&policy);
	return 0;
}

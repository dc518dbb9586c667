#include "config/policy.h"

#define ACTION_INFO(id, function, ...) { __VA_ARGS__ },
const struct action_info action_table[] = { ACTION_TABLE(ACTION_INFO) };

const char *const backend_words[] = { "auto", "fuse", "kernel", NULL };
const char *const network_words[] = { "none", "host", "isolated", NULL };
const char *const import_words[] = { "branch", "ff-only", NULL };
const char *const after_words[] = { "keep", "ask", "sync-out", "import", "import-ff", NULL };
const char *const mode_words[] = { "review", "write", "read", "discard", "none", NULL };
const char *const dirty_words[] = { "include", "ignore", NULL };
const char *const list_words[] = {
	"sandboxes", "snapshots", "boxes", "images", "profiles", "docs", "backends", NULL
};
const char *const color_words[] = { "auto", "always", "never", NULL };

struct origin policy_origin(struct policy *policy, enum rank rank, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	strv_take(&policy->labels, xvasprintf(format, args));
	va_end(args);
	return (struct origin){ rank, *vec_last(&policy->labels) };
}

void policy_free(struct policy *policy)
{
	mount_rules_free(&policy->mounts);
	env_rules_free(&policy->env);
	sections_free(&policy->sections);
	agents_free(&policy->known);
	free(policy->agent.name);
	free(policy->name);
	free(policy->label);
	free(policy->label_owner);
	free(policy->against);
	free(policy->against_label);
	free(policy->reviewed);
	free(policy->image.name);
	free(policy->box.name);
	free(policy->log);
	free(policy->difftool);
	free(policy->mergetool);
	free(policy->serving.address);
	strv_free(&policy->serving.hosts);
	name_rules_free(&policy->docs);
	strv_free(&policy->warnings);
	grants_free(&policy->grants);
	strv_free(&policy->projects);
	strv_free(&policy->command);
	strv_free(&policy->typed_options);
	strv_free(&policy->typed_command);
	strv_free(&policy->later_grants);
	name_rules_free(&policy->profiles);
	strv_free(&policy->profile_files);
	strv_free(&policy->skipped_mounts);
	strv_free(&policy->typed_skips);
	strv_free(&policy->sync_exclude);
	strv_free(&policy->sync_only);
	strv_free(&policy->held);
	strv_free(&policy->hide);
	free(policy->hide_origins.items);
	strv_free(&policy->labels);
}

void name_rules_free(struct name_rules *rules)
{
	vec_each(rule, rules)
		free(rule->name);
	free(rules->items);
}

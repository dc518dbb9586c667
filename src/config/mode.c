#include "config/mode.h"

static bool was_typed(struct choice choice)
{
	return choice.value && choice.origin.rank == RANK_COMMAND_LINE;
}

static int refuse(const struct policy *policy, const char *flag, const char *why, struct error *err)
{
	return fail_usage(err, "%s does not go with the mode %s (%s), %s; drop one of them", flag,
			  mode_words[policy->mode.value], policy->mode.origin.label, why);
}

int mode_resolve(struct policy *policy, struct error *err)
{
	if (policy->chat && policy->mode.origin.rank == RANK_COMMAND_LINE)
		return refuse(policy, "--chat", "since it has no project", err);
	if (policy->chat)
		policy->mode = (struct choice){ MODE_WRITE, { RANK_COMMAND_LINE, "--chat" } };
	if (policy->mode.value == MODE_REVIEW)
		return 0;

	if (was_typed(policy->after) && !policy->chat)
		return refuse(policy, "--after", "which leaves nothing new to review", err);
	policy->after.value = AFTER_KEEP;
	if (policy->mode.value == MODE_WRITE && policy->hide.len && !policy->chat)
		return refuse(policy, "--hide", "which has no overlay to hide files in", err);
	if (!policy_overlays(policy) && was_typed(policy->dirty))
		return refuse(policy, "--dirty", "which has no overlay", err);
	if (!policy_overlays(policy) && policy_starts_from_snapshot(policy))
		return refuse(policy, "--from", "which has no overlay", err);
	if (!policy_overlays(policy)) {
		strv_free(&policy->hide);
		policy->dirty.value = DIRTY_INCLUDE;
	}
	if (policy->mode.value == MODE_NONE && policy->projects.len > 1)
		return refuse(policy, "a second project", "which has one empty directory", err);
	return 0;
}

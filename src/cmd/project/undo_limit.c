#include "cmd/project/undo_limit.h"

#include "state/kept.h"

#define DEFAULT_UNDO_LIMIT (INT64_C(8) << 30)

/* --force also resolves conflicts, and in a reset takes the work beside the project. */
static bool would_force_take_more(const struct policy *policy, const struct sandbox *sandbox,
				  const struct sync_request *sync, bool applying)
{
	if (!applying)
		return !policy->sync_only.len && !policy->sync_exclude.len && !policy->interactive &&
		       kept_holds_work(sandbox_original(sandbox)->dir);
	vec_each(change, sync->changes)
		if (change_is_refused(change) && (change->conflict || change->waiting))
			return true;
	return false;
}

int undo_limit_apply(const struct policy *policy, const struct sandbox *sandbox, struct sync_request *sync,
		     bool applying, struct error *err)
{
	int64_t limit = policy->undo_limit ? policy->undo_limit : DEFAULT_UNDO_LIMIT;
	int64_t size = sync_undo_size(sync->changes, applying);
	sync->disposable = size > limit;
	if (!sync->disposable || policy->force)
		return 0;
	return fail(
		err,
		"%s: this is too large to undo (%.1f MiB, and the limit is %.1f); %sraise undo-limit under [sync] in the config",
		sandbox->label, (double)size / (1 << 20), (double)limit / (1 << 20),
		would_force_take_more(policy, sandbox, sync, applying)
			? ""
			: "add --force to go ahead without undo, or ");
}

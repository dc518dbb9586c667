#include "ops/limit.h"

#define DEFAULT_UNDO_LIMIT (INT64_C(8) << 30)

int limit_undo(const struct policy *policy, const struct sandbox *sandbox, struct sync *sync, bool applying,
	       struct error *err)
{
	int64_t limit = policy->undo_limit ? policy->undo_limit : DEFAULT_UNDO_LIMIT;
	int64_t size = sync_undo_size(sync->changes, applying);
	sync->disposable = size > limit;
	if (!sync->disposable || policy->force)
		return 0;
	return fail(
		err,
		"%s: this is too large to undo (%.1f MiB, and the limit is %.1f); add --force to go ahead without "
		"undo, or raise undo-limit under [sync] in the config",
		sandbox->label, (double)size / (1 << 20), (double)limit / (1 << 20));
}

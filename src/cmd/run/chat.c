#include "cmd/run/chat.h"

#include <time.h>

#include "base/path.h"
#include "base/sys/tree.h"
#include "plan/host/resolve.h"

char *chat_directory(const struct context *context, struct error *err)
{
	const struct policy *policy = context->policy;
	const struct agent *agent = policy->runs ? policy->runs : policy->sections.agents.items;
	if (!agent) {
		(void)fail_usage(err, "--chat needs an agent; add --agent NAME, or name one after --");
		return NULL;
	}
	time_t now = time(NULL);
	struct tm today = { 0 };
	localtime_r(&now, &today);
	AUTO_FREE char *path = xasprintf("%s/Documents/agentwrap/%s/%04d-%02d-%02d", context->user->home,
					 agent->name, today.tm_year + 1900, today.tm_mon + 1, today.tm_mday);
	if (policy->dry_run || dir_make_path(path) == 0)
		return resolve_loosely(path);
	error_set_errno(err, "cannot create %s", path);
	return NULL;
}

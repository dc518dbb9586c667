#include "cmd/project/sandbox_status.h"

#include <errno.h>

#include "state/lock.h"
#include "state/running.h"
#include "sync/review.h"

const char *const sandbox_status_words[] = { "idle", "running", "crashed", "orphaned", "unreadable" };

enum sandbox_status sandbox_status_of(const struct sandbox *sandbox)
{
	struct timespec start;
	struct stat status;
	bool began = running_since(sandbox, &start);
	if (sandbox_holder(sandbox))
		return began || !sandbox->format ? SANDBOX_RUNNING : SANDBOX_IDLE;
	if (stat(sandbox->project, &status) < 0 ? errno == ENOENT || errno == ENOTDIR : !S_ISDIR(status.st_mode))
		return SANDBOX_ORPHANED;
	return began || sandbox_has_lock_file(sandbox) ? SANDBOX_CRASHED : SANDBOX_IDLE;
}

enum sandbox_status sandbox_status_find(struct context *context, const struct sandbox_list_entry *entry,
					struct projects *one, struct error *err)
{
	struct state named = context->state;
	named.name = entry->name;
	*one = (struct projects){ xcalloc(1, sizeof(*one->items)), 1 };
	if (project_find(one->items, &named, context->policy, entry->project, err) < 0)
		return SANDBOX_UNREADABLE;
	return sandbox_status_of(&one->items->files.sandbox);
}

long sandbox_status_pending(struct context *context, struct project *project)
{
	AUTO(error) unreadable = { 0 };
	struct review_counts counts = { 0 };
	if (!sandbox_holds_work(&project->files.sandbox))
		return 0;

	const struct policy *policy = project->policy;
	struct policy unfiltered = *policy;
	unfiltered.sync_exclude = unfiltered.sync_only = (struct strv){ 0 };
	project->policy = &unfiltered;
	bool reviewed = project_open(project, &context->owner, context->report, &unreadable) == 0 &&
			review_project(project, &unreadable) == 0;
	project->policy = policy;
	if (!reviewed || project_was_cut_short(project))
		return -1;
	review_count(&counts, project);
	size_t count = counts.changes + counts.commits + project->files.changes.hidden.len;
	if (count)
		return (long)count;
	/* A git directory outside the project is known only through the project, and either may have moved. */
	return sandbox_has_part_with_layer(&project->files.sandbox, &project->git.sandbox) ? -1 : counts.git;
}

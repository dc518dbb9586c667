#include "repo/project.h"

#include "change/moves.h"
#include "change/scan.h"
#include "change/select.h"
#include "change/sync.h"
#include "store/lock.h"

int project_find(struct project *project, const struct state *state, const char *path, struct error *err)
{
	*project = (struct project){ .files = PENDING_INIT };
	return sandbox_find(&project->files.sandbox, state, path, err);
}

int project_lock(struct project *project, bool create, struct error *err)
{
	struct sandbox *sandbox = &project->files.sandbox;
	if (create && sandbox_create(sandbox, err) < 0)
		return -1;
	if (sandbox->dir < 0)
		return 0;
	return sandbox_lock(sandbox, err) < 0 ? -1 : sandbox_adopt(sandbox, err);
}

int project_open(struct project *project, struct owner *owner, struct report *report, struct error *err)
{
	struct pending *files = &project->files;
	if (sandbox_has_layer(&files->sandbox) || sync_was_cut_short(&files->sandbox))
		owner_override_modes(owner);
	workspace_free(&files->workspace);
	return workspace_open(&files->workspace, &files->sandbox, owner, report, err);
}

bool project_is_unsettled(const struct project *project)
{
	return pending_is_unsettled(&project->files);
}

int project_settle(struct project *project, struct error *err)
{
	return pending_settle(&project->files, err);
}

int project_review(struct project *project, const struct policy *policy, struct error *err)
{
	struct pending *files = &project->files;
	changes_free(&files->changes);
	if (scan(&files->workspace, &files->changes, err) < 0)
		return -1;
	select_by_patterns(&files->changes, &policy->sync_exclude, &policy->sync_only);
	moves_find(&files->workspace, &files->changes);
	return 0;
}

size_t project_count_changes(const struct project *project)
{
	size_t count = 0;
	vec_each(change, &project->files.changes)
		count += change_is_shown(change);
	return count;
}

void projects_free(struct projects *projects)
{
	vec_each(project, projects)
		pending_free(&project->files);
	free(projects->items);
}

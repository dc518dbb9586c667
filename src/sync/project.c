#include "sync/project.h"

#include <errno.h>
#include <sys/file.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "state/hide_patterns.h"
#include "state/lock.h"
#include "state/restore_swap.h"
#include "sync/files/sync.h"
#include "sync/ignored/work_tree.h"
#include "sync/live/live.h"

int project_find(struct project *project, const struct state *state, const struct policy *policy, const char *path,
		 struct error *err)
{
	*project = (struct project){ .user = state->user,
				     .policy = policy,
				     .files = PENDING_INIT,
				     .git = PENDING_INIT,
				     .start_index = -1,
				     .host_lock = -1,
				     .live.lock = -1 };
	if (sandbox_find(&project->files.sandbox, state, path, err) < 0)
		return -1;
	const struct gitdir_location *location = &project->location;
	if (!gitdir_location_around(&project->location, path, state->user) || path_within(location->common, path) ||
	    path_within(state->user->real_home, location->common) || !gitdir_location_links_back(location))
		return 0;
	return sandbox_find_part(&project->git.sandbox, &project->files.sandbox, state, location->common, err);
}

int project_lock(struct project *project, bool create, struct error *err)
{
	struct sandbox *sandbox = &project->files.sandbox;
	if (create && sandbox_create(sandbox, err) < 0)
		return -1;
	if (sandbox->dir < 0)
		return 0;
	if (sandbox_lock(sandbox, err) < 0)
		return -1;
	live_wait(project, &(struct report){ 0 });
	return project_reload(project, err);
}

int project_reload(struct project *project, struct error *err)
{
	struct sandbox *sandbox = &project->files.sandbox;
	struct sandbox *git = &project->git.sandbox;
	int swapped = restore_swap_finish(sandbox);
	if (swapped < 0)
		return fail_errno(err, "cannot finish restoring a snapshot in %s", sandbox->path);
	project->restored |= swapped;
	if (sandbox_reload(sandbox, err) < 0)
		return -1;
	if (!git->project || !(project->shows_git || file_exists(AT_FDCWD, git->path)))
		return 0;
	return sandbox_create(git, err) < 0 ? -1 : sandbox_reload(git, err);
}

int project_open(struct project *project, struct owner *owner, struct report *report, struct error *err)
{
	import_records_load(&project->imports, &project->files.sandbox);
	project->ignoring.home = project->user->home;
	project->ignoring.location = &project->location;
	if (!project->ignoring.cache)
		project->ignoring.cache = xcalloc(1, sizeof(*project->ignoring.cache));
	project->ignoring.git = project->git.sandbox.project ? &project->git.workspace : NULL;
	project->files.workspace.ignoring = project->policy->sync_ignored ? NULL : &project->ignoring;
	project_each_layer(layer, project) {
		if (sandbox_has_layer(&layer->sandbox) || sync_was_cut_short(&layer->sandbox) ||
		    live_is_unfinished(&layer->sandbox) || layer->mount >= 0)
			owner_override_modes(owner);
		if (pending_open(layer, owner, report, err) < 0)
			return -1;
	}
	return 0;
}

void project_drop_cache(struct project *project)
{
	AUTO_FREE struct indexes *cache = take_ptr(&project->ignoring.cache);
	if (cache)
		indexes_free(cache);
}

static void lock_host(struct project *project, struct report *report)
{
	project->reviewed = false;
	if (project->host_lock >= 0)
		return;
	project->host_lock = open(project->files.sandbox.project, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (flock(project->host_lock, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
		return;
	report_note(report, "waiting for another sync of %s", project->files.sandbox.project);
	TEMP_FAILURE_RETRY(flock(project->host_lock, LOCK_EX));
}

/* The locks are taken in the order of the paths, so that two processes cannot deadlock. */
void projects_lock_host(struct projects *projects, struct report *report)
{
	AUTO(strv) paths = { 0 };
	vec_each(project, projects)
		strv_add(&paths, project->files.sandbox.project);
	strv_sort(&paths);
	vec_each(path, &paths)
		vec_each(project, projects)
			if (streq(project->files.sandbox.project, *path))
				lock_host(project, report);
}

void project_unlock_host(struct project *project)
{
	flock(project->host_lock, LOCK_UN);
	close_fd(&project->host_lock);
}

bool project_hides(const struct project *project, const struct git *git, const char *name)
{
	const struct sandbox *sandbox = &project->files.sandbox;
	AUTO_FREE char *path = sandbox->hidden.len ? path_join(git->top, name) : NULL;
	return path && path_inside(path, sandbox->project) &&
	       hidden_covers(&sandbox->hidden, path_below(path, sandbox->project), false);
}

char *project_git_path(const struct project *project, const char *dir, const char *name)
{
	const char *below = dir ? path_below(dir, project_git_layer(project)->sandbox.project) : NULL;
	return below ? path_join(below, name) : NULL;
}

bool project_has_git_file(const struct project *project, const char *name)
{
	AUTO_FREE char *path = project_git_path(project, project->location.own, name);
	AUTO(cursor) upper = CURSOR(project_git_layer(project)->workspace.upper);
	return path && upper.root >= 0 && cursor_parent(&upper, path, false) >= 0 &&
	       file_exists(upper.dir, path_name(path));
}

bool project_was_cut_short(const struct project *project)
{
	return sync_was_cut_short(&project->files.sandbox) || sync_was_cut_short(&project->git.sandbox) ||
	       restore_swap_is_unfinished(&project->files.sandbox) || live_is_unfinished(&project->files.sandbox);
}

void projects_free(struct projects *projects)
{
	vec_each(project, projects) {
		if (project->live.is_review)
			tree_remove(AT_FDCWD, project->files.sandbox.path);
		close_fd(&project->live.lock);
		strv_free(&project->live.run_projects);
		repositories_free(&project->repositories);
		repositories_free(&project->new_repositories);
		held_rules_free(&project->rules);
		import_records_free(&project->imports);
		position_free(&project->position);
		strv_free(&project->paths);
		strv_free(&project->ignoring.taken);
		project_drop_cache(project);
		redacted_layer_free(&project->redacted[0]);
		redacted_layer_free(&project->redacted[1]);
		close_fd(&project->start_index);
		project_unlock_host(project);
		gitdir_location_free(&project->location);
		pending_free(&project->git);
		pending_free(&project->files);
	}
	free(projects->items);
}

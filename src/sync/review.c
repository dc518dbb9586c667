#include "sync/review.h"

#include "base/path.h"
#include "base/pattern.h"
#include "base/text.h"
#include "sync/files/rename_detect.h"
#include "sync/files/scan.h"
#include "sync/files/select.h"
#include "sync/git/checkout.h"
#include "sync/git/discover.h"
#include "sync/git/inspect.h"
#include "sync/git/new_repositories.h"
#include "sync/git/ref_updates.h"
#include "sync/held/files.h"
#include "sync/secrets/compare.h"

bool review_is_narrowed(const struct project *project)
{
	return project->policy->sync_exclude.len || project->policy->sync_only.len || project->paths.len;
}

bool review_leaves_out(const struct project *project, const char *path, bool is_dir)
{
	const struct policy *policy = project->policy;
	return patterns_cover(&policy->sync_exclude, path, is_dir) ||
	       (project->paths.len && !path_within_any(path, &project->paths)) ||
	       (policy->sync_only.len && !patterns_cover(&policy->sync_only, path, is_dir));
}

static void apply_patterns(struct project *project)
{
	const struct policy *policy = project->policy;
	select_by_patterns(&project->files.changes, &policy->sync_exclude, &policy->sync_only);
	select_by_paths(&project->files.changes, &project->paths);
	/* Whoever names a cache does miss it. */
	vec_each(change, &project->files.changes)
		change->held_quietly = change->held_quietly && !strv_has(&project->paths, change->path);
	vec_each(change, &project->git.changes) {
		AUTO_FREE char *path = path_join(EXTERNAL_GIT_NAME, change->path);
		change->excluded = review_leaves_out(project, path, S_ISDIR(change_mode(change)));
	}
	vec_each(repository, &project->repositories)
		repository->excluded =
			review_leaves_out(project, project_repository_path(project, repository), true);
}

static bool needs_inspection(const struct repository *repository)
{
	bool has_new_work_tree = false;
	vec_each(checkout, &repository->checkouts) {
		if (checkout->kept_at || checkout->vanished)
			return true;
		has_new_work_tree |= checkout->sandbox_only;
	}
	return repository_has(repository, ROLE_REFS) || repository_has(repository, ROLE_INDEX) ||
	       repository_has(repository, ROLE_OPERATION) ||
	       (has_new_work_tree && repository_has(repository, ROLE_OBJECTS));
}

/* A repository that the sandbox has damaged must not stop the user from reviewing and syncing the files. */
static void review_repository(struct project *project, struct repository *repository)
{
	AUTO(error) problem = { 0 };
	if (same_text(repository->git.dir, project->location.common))
		repository->position = &project->position;
	vec_each(checkout, &repository->checkouts)
		checkout->is_behind = position_is_behind(&project->position) &&
				      same_text(checkout->git.dir, project->location.own);
	if (!needs_inspection(repository) || (git_inspect(repository, project->user, &problem) == 0 &&
					      ref_updates_check(project, repository, &problem) == 0 &&
					      checkout_check(project, repository, &problem) == 0))
		return;
	repository_clear_review(repository);
	repository->problem = take_ptr(&problem.text);
}

/* A pattern without wildcards names the path from the top, and each that it matches by its own name. */
static void take_matches(struct strv *taken, const struct changes *changes, const char *pattern)
{
	AUTO_FREE char *absolute = path_absolute("/", pattern);
	if (changes_find_ignored(changes, absolute + 1))
		strv_add(taken, absolute + 1);
	vec_each(path, &changes->ignored) {
		AUTO_FREE char *parent = path_parent(*path);
		if (streq(path_name(*path), path_name(absolute)) && !streq(*path, absolute + 1) &&
		    pattern_covers(pattern, *path, true) && !pattern_covers(pattern, parent, true))
			strv_add(taken, *path);
	}
}

/* Adds the named paths that a scan has found to be ignored. */
static bool take_named_paths(struct project *project)
{
	struct strv *taken = &project->ignoring.taken;
	size_t before = taken->len;
	vec_each(path, &project->paths)
		if (changes_find_ignored(&project->files.changes, *path))
			strv_add(taken, *path);
	vec_each(pattern, &project->policy->sync_only)
		if (!strpbrk(*pattern, "*?[\\"))
			take_matches(taken, &project->files.changes, *pattern);
	strv_sort(taken);
	return taken->len > before;
}

static int scan_again(struct pending *layer, struct error *err)
{
	changes_free(&layer->changes);
	return scan_layer(&layer->workspace, &layer->changes, err);
}

int review_project(struct project *project, struct error *err)
{
	project->reviewed = project->has_read_new = false;
	repositories_free(&project->repositories);
	repositories_free(&project->new_repositories);
	held_rules_free(&project->rules);
	position_load(&project->position, &project->files.sandbox);
	project_each_layer(layer, project) {
		if (scan_again(layer, err) < 0 ||
		    (layer == &project->files && take_named_paths(project) && scan_again(layer, err) < 0))
			return -1;
		secrets_mark_changes(layer, layer == &project->files ? &project->ignoring : NULL);
		discover_repositories(project, layer);
	}
	project->reviewed = true;
	if (!project->files.changes.len && !project->git.changes.len)
		return 0;

	if (project->files_only) {
		apply_patterns(project);
		return 0;
	}
	held_rules_load(&project->rules, project->policy, project->files.sandbox.project);
	held_rules_open_ignored(&project->rules, &project->files.workspace, &project->ignoring);
	if (project->location.top)
		held_rules_add_repository(&project->rules, project->location.top);
	held_files_add_tool_settings(&project->files, &project->rules);
	held_files_mark(&project->files, &project->rules, project->files.sandbox.project);
	held_files_mark_gitdir(&project->git);
	apply_patterns(project);
	vec_each(repository, &project->repositories)
		review_repository(project, repository);
	checkout_wait_for_host(project);
	rename_detect(&project->files.workspace, &project->files.changes);
	return 0;
}

int review_projects(struct projects *projects, struct error *err)
{
	vec_each(project, projects) {
		if (!project->reviewed && review_project(project, err) < 0)
			return -1;
		if (!project->has_read_new && !project->files_only)
			new_repositories_find(project);
		project->has_read_new = true;
	}
	vec_each(project, projects)
		vec_each(repository, &project->repositories)
			vec_each(checkout, &repository->checkouts)
				vec_each(other, projects)
					if (other != project && checkout->blocked)
						checkout_hold_back(checkout, &other->files);
	return 0;
}

void review_count(struct review_counts *counts, const struct project *project)
{
	project_each_layer(layer, project)
		vec_each(change, &layer->changes)
			counts->changes += change_is_shown(change);
	vec_each(repository, &project->repositories) {
		if (!repository_is_shown(repository))
			continue;
		counts->git = true;
		counts->commits += repository_count_commits(repository);
	}
}

bool review_has_pending(const struct project *project)
{
	struct review_counts counts = { 0 };
	review_count(&counts, project);
	return counts.changes || counts.git;
}

bool review_has_ignored(const struct project *project)
{
	vec_each(change, &project->files.changes)
		if (change_is_shown_as_ignored(change))
			return true;
	return false;
}

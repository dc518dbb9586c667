#include "sync/review.h"

#include "base/path.h"
#include "base/pattern.h"
#include "sync/files/rename_detect.h"
#include "sync/files/scan.h"
#include "sync/files/select.h"
#include "sync/git/checkout.h"
#include "sync/git/discover.h"
#include "sync/git/inspect.h"
#include "sync/git/ref_updates.h"
#include "sync/held/files.h"

static bool is_left_out(const struct policy *policy, const char *path, bool is_dir)
{
	return patterns_cover(&policy->sync_exclude, path, is_dir) ||
	       (policy->sync_only.len && !patterns_cover(&policy->sync_only, path, is_dir));
}

static void apply_patterns(struct project *project)
{
	const struct policy *policy = project->policy;
	select_by_patterns(&project->files.changes, &policy->sync_exclude, &policy->sync_only);
	vec_each(change, &project->git.changes) {
		AUTO_FREE char *path = path_join(EXTERNAL_GIT_NAME, change->path);
		change->excluded = is_left_out(policy, path, S_ISDIR(change_mode(change)));
	}
	vec_each(repository, &project->repositories)
		repository->excluded = is_left_out(
			policy, repository->store == &project->git ? EXTERNAL_GIT_NAME : repository->dir, true);
}

static bool needs_survey(const struct repository *repository)
{
	bool fresh = false;
	vec_each(checkout, &repository->checkouts) {
		if (checkout->beside || checkout->vanished)
			return true;
		fresh |= checkout->fresh;
	}
	return repository_has(repository, ROLE_REFS) || repository_has(repository, ROLE_INDEX) ||
	       repository_has(repository, ROLE_OPERATION) || (fresh && repository_has(repository, ROLE_OBJECTS));
}

/* A repository that the sandbox has wrecked must not stand between the user and the files. */
static void examine(struct project *project, struct repository *repository)
{
	AUTO(error) problem = { 0 };
	if (!needs_survey(repository) || (git_inspect(repository, project->user, &problem) == 0 &&
					  updates_judge(project, repository, &problem) == 0 &&
					  checkout_judge(project, repository, &problem) == 0))
		return;
	repository_forget_findings(repository);
	repository->problem = take_ptr(&problem.text);
}

int project_review(struct project *project, struct error *err)
{
	project->reviewed = false;
	repositories_free(&project->repositories);
	rules_free(&project->rules);
	project_each_layer(layer, project) {
		changes_free(&layer->changes);
		if (scan(&layer->workspace, &layer->changes, err) < 0)
			return -1;
		discover_repositories(project, layer);
	}
	project->reviewed = true;
	if (!project->files.changes.len && !project->git.changes.len)
		return 0;

	rules_load(&project->rules, project->policy, project->files.sandbox.project);
	if (project->place.top)
		rules_learn(&project->rules, project->place.top);
	hold_in_project(&project->files, &project->rules);
	hold_in_gitdir(&project->git);
	apply_patterns(project);
	vec_each(repository, &project->repositories)
		examine(project, repository);
	renames_detect(&project->files.workspace, &project->files.changes);
	return 0;
}

int projects_review(struct projects *projects, struct error *err)
{
	vec_each(project, projects)
		if (!project->reviewed && project_review(project, err) < 0)
			return -1;
	vec_each(project, projects)
		vec_each(repository, &project->repositories)
			vec_each(checkout, &repository->checkouts)
				vec_each(other, projects)
					if (other != project && checkout->objection)
						checkout_hold_back(checkout, &other->files);
	return 0;
}

void tally_add(struct tally *tally, const struct project *project)
{
	project_each_layer(layer, project)
		vec_each(change, &layer->changes)
			tally->changes += change_is_shown(change);
	vec_each(repository, &project->repositories) {
		if (!repository_is_shown(repository))
			continue;
		tally->git = true;
		tally->commits += repository_count_commits(repository);
	}
}

bool project_is_pending(const struct project *project)
{
	struct tally tally = { 0 };
	tally_add(&tally, project);
	return tally.changes || tally.git;
}

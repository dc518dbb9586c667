#include "sync/held/commits.h"

static bool is_hidden(const struct project *project, const struct repository *repository, const char *path)
{
	vec_each(checkout, &repository->checkouts)
		if (!checkout->sandbox_only && project_hides(project, &checkout->git, path))
			return true;
	return false;
}

const char *held_commits_path_reason(const struct project *project, const struct repository *repository,
				     const char *path)
{
	if (is_hidden(project, repository, path))
		return "it is hidden";
	vec_each(checkout, &repository->checkouts) {
		if (checkout->sandbox_only || project->policy->sync_risky)
			continue;
		AUTO_FREE char *own = checkout_project_path(checkout, project->files.sandbox.project, path);
		const struct change *change = own ? changes_find(&project->files.changes, own) : NULL;
		const char *reason = change && change->held
					     ? change->held
					     : held_rules_reason(&project->rules, own ? own : path, true);
		if (reason)
			return reason;
	}
	return NULL;
}

int held_commits_check(const struct project *project, const struct repository *repository,
		       const struct buf *commits, char **reason, struct error *err)
{
	AUTO(strv) paths = { 0 };
	if ((project->policy->sync_risky && !project->files.sandbox.hidden.len) || !commits->len)
		return 0;
	if (git_list(&repository->git,
		     ARGV("diff-tree", "--stdin", "-r", "-z", "-c", "--root", "--no-renames", "--name-only",
			  "--no-commit-id"),
		     commits, '\0', &paths, err) < 0)
		return -1;
	vec_each(path, &paths) {
		const char *why = **path && !*reason ? held_commits_path_reason(project, repository, *path) : NULL;
		if (why)
			set_reason_once(reason, "a commit touches %s, which is held: %s", *path, why);
	}
	return 0;
}

int held_commits_check_new(const struct project *project, const struct repository *repository,
			   const struct buf *tips, char **reason, struct error *err)
{
	AUTO(buf) commits = { 0 };
	if (project->policy->sync_risky || !tips->len)
		return 0;
	if (git_run(&repository->git, ARGV("rev-list", "--stdin", "--not", ACCEPTED_REFS), tips, &commits, err) < 0)
		return -1;
	return held_commits_check(project, repository, &commits, reason, err);
}

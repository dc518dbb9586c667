#include "cmd/project/paths.h"

#include <errno.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "plan/host/resolve.h"
#include "sync/git/unlisted.h"

char *paths_resolve(const struct context *context, const char *typed)
{
	AUTO_FREE char *whole = path_absolute(context->user->cwd, typed);
	AUTO_FREE char *above = path_parent(whole);
	AUTO_FREE char *parent = resolve_loosely(above);
	return path_join(parent, path_name(whole));
}

/* A directory that shuts its owner out may hold the path. */
static bool layer_has(const struct sandbox *sandbox, const char *path)
{
	struct stat status;
	AUTO_FD int upper = dir_open(sandbox->dir, "upper");
	AUTO(cursor) cursor = CURSOR(upper);
	int dir = upper < 0 ? -1 : cursor_parent(&cursor, path, false);
	return dir < 0 ? errno == EACCES
		       : layer_stat(sandbox->engine, dir, path_name(path), &status) != LAYER_ABSENT;
}

static bool git_has(const struct project *project, const char *path)
{
	vec_each(repository, &project->repositories)
		vec_each(version, &unlisted_find(project, repository)->versions)
			if (version->path && path_within(version->path, path))
				return true;
	return false;
}

int paths_check(const struct project *project, struct error *err)
{
	const struct sandbox *sandbox = &project->files.sandbox;
	vec_each(path, &project->paths) {
		AUTO_FREE char *whole = path_join(sandbox->project, *path);
		if (file_exists(AT_FDCWD, whole) || layer_has(sandbox_original(sandbox), *path) ||
		    git_has(project, *path))
			continue;
		error_set(err, "neither %s nor its sandbox has %s", sandbox->label, *path);
		const char *flag = same_text(project->policy->difftool, "")    ? "difftool"
				   : same_text(project->policy->mergetool, "") ? "mergetool"
									       : NULL;
		return flag ? fail_advice(err, "check the path, or for a tool write --%s=%s", flag,
					  path_name(*path))
			    : fail_advice(err, "check the path");
	}
	return 0;
}

int paths_narrow(const struct context *context, struct project *project, struct error *err)
{
	const struct sandbox *sandbox = &project->files.sandbox;
	bool is_whole = false;
	vec_each(typed, &context->policy->projects) {
		AUTO_FREE char *real = realpath(*typed, NULL);
		AUTO_FREE char *path = paths_resolve(context, *typed);
		if (!path_inside(path, sandbox->project)) {
			is_whole |= same_text(real, sandbox->project);
			continue;
		}
		strv_add(&project->paths, path_below(path, sandbox->project));
	}
	if (is_whole && project->paths.len)
		return fail_usage(err, "both %s and a path in it are named; name only the one that you mean",
				  sandbox->label);
	const struct policy *policy = context->policy;
	bool is_reviewed_next = policy->action == ACTION_CHECK_DIFF && (!policy->difftool || policy->against);
	return is_reviewed_next || policy->action == ACTION_RESTORE ? 0 : paths_check(project, err);
}

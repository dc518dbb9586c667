#include "cmd/project/paths.h"

#include <errno.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "plan/host/resolve.h"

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
		const char *rest = path_below(path, sandbox->project);
		if (!file_exists(AT_FDCWD, path) && !layer_has(sandbox, rest))
			return fail(err, "neither %s nor its sandbox has %s; check the path", sandbox->label, rest);
		strv_add(&project->paths, rest);
	}
	if (is_whole && project->paths.len)
		return fail_usage(err, "both %s and a path in it are named; name only the one that you mean",
				  sandbox->label);
	return 0;
}

#include "sync/live/git_files.h"

#include <fcntl.h>
#include <string.h>

#include "base/alloc.h"
#include "base/path.h"
#include "base/sys/fd.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "sync/git/index_merge.h"

static bool is_git_directory(const struct workspace *workspace, const char *path)
{
	AUTO_FD int dir = dir_walk(workspace->project, path, false);
	return dir >= 0 && file_exists(dir, "HEAD") && file_exists(dir, "objects");
}

/* A submodule's lies in its superproject's, so the nearest one counts. */
static void find_directory(struct git_paths *paths, const char *path)
{
	const char *rest = paths->dir ? path_below(path, paths->dir) : NULL;
	if (rest && *rest && !text_after(rest, "modules/"))
		return;
	replace_text(&paths->dir, path_parent(path));
	while (paths->dir && !is_git_directory(paths->workspace, paths->dir))
		replace_text(&paths->dir, *paths->dir ? path_parent(paths->dir) : NULL);
}

struct git_path git_paths_find(struct git_paths *paths, const char *path)
{
	if (!sandbox_is_git_path(paths->workspace->sandbox, path))
		return (struct git_path){ 0 };
	find_directory(paths, path);
	if (!paths->dir)
		return (struct git_path){ 0 };

	const char *whole = path_below(path, paths->dir);
	const char *name = text_after(whole, "worktrees/");
	AUTO_FREE char *record = name ? xstrndup(path, (size_t)(strchrnul(name, '/') - path)) : NULL;
	const char *rest = gitdir_own_part(whole);
	return (struct git_path){ rest, gitdir_role(rest),
				  record && !file_exists(paths->workspace->project, record) };
}

void git_paths_free(struct git_paths *paths)
{
	free(paths->dir);
}

int git_files_rebase_index(const struct project *project, const struct workspace *workspace, const char *path,
			   bool from_host, struct error *err)
{
	AUTO_FREE char *index = path_join(workspace->sandbox->project, path);
	AUTO_FREE char *gitdir = path_parent(index);
	AUTO_FD int base = from_host ? file_open_regular(AT_FDCWD, index)
				     : index_merge_open_base(&project->files.sandbox, gitdir);
	return index_merge_set_base(project->files.sandbox.original, gitdir, base, err);
}

#include "sync/kept/worktrees.h"

#include <errno.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "state/kept.h"

bool worktrees_is_project_record(const struct project *project, const char *record)
{
	AUTO_FREE char *common = work_tree_common(record);
	return common && (path_within(common, project->files.sandbox.project) ||
			  (project->location.common && path_within(common, project->location.common)));
}

bool worktrees_have_entry(const struct project *project, const char *path, bool or_host)
{
	project_each_layer(layer, project) {
		const char *rest = path_below(path, layer->sandbox.project);
		AUTO_FREE char *full = rest && layer->sandbox.dir >= 0 ? path_join("upper", rest) : NULL;
		AUTO_FD int dir = full ? dir_walk(layer->sandbox.dir, full, false) : -1;
		if (dir >= 0)
			return true;
	}
	return or_host && file_exists(AT_FDCWD, path);
}

bool worktrees_is_synced(const struct project *project, const char *top)
{
	const char *rest = path_below(top, project->files.sandbox.project);
	vec_each(change, &project->files.changes)
		if (rest && change->ignored_by && path_within(rest, change->path))
			return false;
	return rest;
}

/* The top of the work tree among the changes to the project that names the record; or NULL. */
static char *find_in_project(const struct project *project, const char *record)
{
	AUTO(cursor) upper = CURSOR(project->files.workspace.upper);
	vec_each(change, &project->files.changes) {
		if (!S_ISREG(change->ours.mode) || !text_ends_with(change->path, "/.git"))
			continue;
		AUTO_FREE char *entry = path_join(project->files.sandbox.project, change->path);
		AUTO_FREE char *top = path_parent(entry);
		AUTO_FREE char *named = NULL;
		if (work_tree_at(cursor_parent(&upper, change->path, false), top, &named) &&
		    same_text(named, record))
			return take_ptr(&top);
	}
	return NULL;
}

char *worktrees_locate(const struct project *project, const char *record, const char *top)
{
	AUTO_FREE char *named = NULL;
	const char *rest = path_below(top, project->files.sandbox.project);
	AUTO_FD int dir = rest ? dir_walk(project->files.workspace.upper, rest, false)
			       : kept_open(sandbox_original(&project->files.sandbox)->dir, top);
	if (dir < 0 && errno != ENOENT && errno != ENOTDIR && errno != ELOOP)
		return xstrdup(top);
	bool is_one = dir >= 0 && work_tree_at(dir, top, &named);
	if (same_text(named, record))
		return xstrdup(top);

	AUTO(work_trees) trees = { 0 };
	kept_find_work_trees(sandbox_original(&project->files.sandbox)->dir, &trees);
	vec_each(tree, &trees)
		if (same_text(tree->record, record))
			return xstrdup(tree->top);
	char *moved = find_in_project(project, record);
	/* A .git file that is unreadable, or that names no known record, can still be repaired. */
	AUTO_FD int own = is_one ? dir_open(dir, ".git") : -1;
	bool is_broken =
		is_one && own < 0 &&
		!(worktrees_is_project_record(project, named) && worktrees_have_entry(project, named, true));
	return moved || !is_broken ? moved : xstrdup(top);
}

void worktrees_give_up_ignored(struct project *project)
{
	vec_each(repository, &project->repositories)
		vec_each(checkout, &repository->checkouts)
			if (checkout->kept_at && path_within(checkout->kept_at, project->files.sandbox.project))
				replace_text(&checkout->kept_at, NULL);
}

bool worktrees_any_kept(const struct repository *repository)
{
	vec_each(checkout, &repository->checkouts)
		if (checkout->kept_at)
			return true;
	return false;
}

bool worktrees_need(const struct repository *repository, const struct change *change)
{
	enum gitdir_role role = gitdir_role(path_below(change->path, repository->dir));
	vec_each(checkout, &repository->checkouts)
		if (checkout->kept_at && change->ours.mode &&
		    (role == ROLE_OBJECTS || role == ROLE_LFS || path_within(change->path, checkout->dir) ||
		     path_within(checkout->dir, change->path)))
			return true;
	return false;
}

bool worktrees_use(const struct repository *repository, const char *ref)
{
	vec_each(checkout, &repository->checkouts)
		if (checkout->kept_at && same_text(checkout->ours.branch, ref))
			return true;
	return false;
}

int worktrees_repair_record(const struct repository *repository, const struct checkout *checkout, struct error *err)
{
	const struct workspace *workspace = &repository->layer->workspace;
	AUTO_FD int dir = dir_walk(workspace->upper, checkout->dir, false);
	AUTO_FREE char *top = work_tree_named_by(dir, checkout->git.dir);
	AUTO_FREE char *line = xasprintf("%s/.git\n", checkout->kept_at);
	/* While the host has a work tree of the same name, commondir is dropped as identical to that one's. */
	if (dir < 0 || file_create(dir, "commondir", "../..\n") < 0 ||
	    (!same_text(top, checkout->kept_at) && file_replace(dir, "gitdir", line, strlen(line), true) < 0))
		return fail_errno(err, "cannot write the record of a work tree in %s", workspace->sandbox->path);
	return 0;
}

static void warn_if_dropped(const struct project *project, const struct repository *repository,
			    const struct checkout *checkout, struct timespec start)
{
	const struct change *made = repository_change(repository, checkout->dir, "gitdir");
	AUTO_FD int dir = dir_walk(repository->layer->workspace.upper, checkout->dir, false);
	AUTO_FREE char *top = work_tree_named_by(dir, checkout->git.dir);
	if (!top || !made || !changed_since(made->ours.mtime, nanoseconds(start)))
		return;
	for (const char *const *scratch = ARGV("/tmp", "/var/tmp", "/dev/shm", "/run"); *scratch; scratch++) {
		const char *rest = path_below(top, *scratch);
		AUTO_FREE char *entry = rest ? xstrndup(top, (size_t)(strchrnul(rest, '/') - top)) : NULL;
		/* If that place is kept between runs, the command itself has deleted the work tree. */
		AUTO_FREE char *parent = path_parent(project->files.sandbox.project);
		if (entry && !streq(parent, *scratch) &&
		    !kept_type(sandbox_original(&project->files.sandbox)->dir, entry))
			report_warning(
				repository->layer->workspace.report,
				"the work tree %s went with %s at the end of the run; its commits are kept, and one beside the project would last",
				top, *scratch);
	}
}

void worktrees_warn_of_dropped(const struct project *project, struct timespec start)
{
	vec_each(repository, &project->repositories)
		vec_each(checkout, &repository->checkouts)
			if (checkout->vanished)
				warn_if_dropped(project, repository, checkout, start);
}

#include "sync/kept/assign_to_project.h"

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "sandbox/kept_mounts.h"
#include "state/kept.h"
#include "sync/kept/worktrees.h"

#define ELSEWHERE "kept-elsewhere"

int assign_to_project_prepare(const struct projects *projects, struct error *err)
{
	AUTO(strv) fields = { 0 };
	strv_add(&fields, projects->items->files.sandbox.path);
	vec_each(project, projects)
		strv_add(&fields, project->files.sandbox.project);
	for (size_t i = 1; i < projects->len; i++) {
		const struct sandbox *sandbox = &projects->items[i].files.sandbox;
		if (file_replace_list(sandbox->dir, ELSEWHERE, &fields, false) < 0)
			return fail_errno(err, "cannot write %s/" ELSEWHERE, sandbox->path);
	}
	return 0;
}

int assign_to_project_entry(const struct project *project, int from, const char *path)
{
	AUTO(kept_mounts) kept = KEPT_MOUNTS_INIT;
	AUTO_FREE char *store = path_join(project->files.sandbox.path, KEPT);
	if (from < 0 || kept_mounts_open(&kept, store) < 0 ||
	    kept_mounts_note(&kept, MADE_HOME, project->user->real_home) < 0)
		return -1;
	return kept_mounts_move_in(&kept, from, path);
}

static int open_parent(int first_sandbox, const char *path)
{
	AUTO_FREE char *parent = path_parent(path);
	return kept_open(first_sandbox, parent);
}

static void move_here(const struct project *project, int first_sandbox, const char *path)
{
	AUTO_FD int from = open_parent(first_sandbox, path);
	assign_to_project_entry(project, from, path);
}

/* A work tree has to be in the sandbox that has its record. Returns whether path holds one, of any project. */
static bool move_work_trees(const struct project *project, int first_sandbox, const char *path)
{
	AUTO(work_trees) trees = { 0 };
	AUTO_FD int dir = open_parent(first_sandbox, path);
	bool found = false;
	work_trees_find(&trees, dir, path, 0);
	vec_each(tree, &trees) {
		if (worktrees_is_project_record(project, tree->record))
			move_here(project, first_sandbox, tree->top);
		found |= tree->record != NULL;
	}
	return found;
}

/* Outside the home, only a run of the project that path lies nearest to is sure to show the place. */
static bool is_nearest(const struct project *project, char *const *all, const char *path)
{
	AUTO_FREE char *dir = path_parent(path);
	for (; !path_within(path, project->user->real_home); replace_text(&dir, path_parent(dir))) {
		for (char *const *other = all; *other; other++)
			if (path_within(*other, dir))
				return streq(*other, project->files.sandbox.project);
		if (streq(dir, "/"))
			break;
	}
	return false;
}

void assign_to_project_all(const struct project *project)
{
	AUTO(strv) fields = { 0 };
	AUTO(strv) entries = { 0 };
	if (file_read_list(project->files.sandbox.dir, ELSEWHERE, &fields) < 0)
		return;
	AUTO_FD int first_sandbox = fields.len ? dir_open(AT_FDCWD, fields.items[0]) : -1;
	kept_list(first_sandbox, &entries);
	vec_each(entry, &entries)
		if (!move_work_trees(project, first_sandbox, *entry) &&
		    is_nearest(project, fields.items + 1, *entry))
			move_here(project, first_sandbox, *entry);
	file_remove(project->files.sandbox.dir, ELSEWHERE);
}

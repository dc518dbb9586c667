#include "repo/reclaim.h"

#include "base/path.h"
#include "base/text.h"
#include "sandbox/kept_mounts.h"
#include "store/kept.h"
#include "sys/file.h"
#include "sys/tree.h"

#define ELSEWHERE "kept-elsewhere"

int reclaim_prepare(const struct projects *projects, struct error *err)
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

static void take(const struct project *project, int holder, const char *path)
{
	AUTO(kept_mounts) kept = KEPT_MOUNTS_INIT;
	AUTO_FREE char *parent = path_parent(path);
	AUTO_FREE char *store = path_join(project->files.sandbox.path, KEPT);
	AUTO_FD int from = kept_open(holder, parent);
	AUTO_FD int to = from < 0 || kept_mounts_open(&kept, store) < 0
				 ? -1
				 : kept_mounts_open_directory(&kept, parent, 0755);
	if (to >= 0 && kept_mounts_note(&kept, MADE_HOME, project->user->real_home) == 0)
		rename_to_vacant(from, path_name(path), to, path_name(path));
}

/* The record that a linked work tree names, for the caller to free; or NULL. */
static char *record_of(int dir, const char *path)
{
	AUTO(buf) text = { 0 };
	AUTO_FD int file = file_open_regular(dir, ".git");
	if (file < 0 || read_all(file, SMALL_FILE_LIMIT, &text) < 0 || !text.len)
		return NULL;
	const char *named = text_after(text_trim(text.data), "gitdir: ");
	return named ? path_absolute(path, named) : NULL;
}

/* A work tree has to be in the sandbox that has its record. Returns whether path is or holds one, of any project.
 */
static bool take_trees(const struct project *project, int holder, const char *path, int depth)
{
	AUTO_FD int dir = kept_open(holder, path);
	AUTO_FREE char *record = dir < 0 ? NULL : record_of(dir, path);
	if (record && project->place.common && path_inside(record, project->place.common))
		take(project, holder, path);
	AUTO(strv) dirs = { 0 };
	AUTO(strv) others = { 0 };
	bool found = record;
	if (dir >= 0 && depth && !file_exists(dir, ".git"))
		dir_list_apart(dir, &dirs, &others);
	vec_each(name, &dirs) {
		AUTO_FREE char *below = path_join(path, *name);
		found |= take_trees(project, holder, below, depth - 1);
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

void reclaim_kept(const struct project *project)
{
	enum { SEARCH_DEPTH = 4 };
	AUTO(strv) fields = { 0 };
	AUTO(strv) entries = { 0 };
	if (file_read_list(project->files.sandbox.dir, ELSEWHERE, &fields) < 0)
		return;
	AUTO_FD int holder = fields.len ? dir_open(AT_FDCWD, fields.items[0]) : -1;
	kept_list(holder, &entries);
	vec_each(entry, &entries)
		if (!take_trees(project, holder, *entry, SEARCH_DEPTH) &&
		    is_nearest(project, fields.items + 1, *entry))
			take(project, holder, *entry);
	file_remove(project->files.sandbox.dir, ELSEWHERE);
}

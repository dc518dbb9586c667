#include "ops/kept.h"

#include "base/path.h"
#include "base/text.h"
#include "change/mirror.h"
#include "sandbox/kept_mounts.h"
#include "store/kept.h"
#include "sys/file.h"
#include "sys/tree.h"

struct showing {
	struct facts *facts;
	const struct sandbox *sandbox;
	enum mount_kind kind;
	int first;        /* the sandbox whose work no mount may cover; or -1 */
	struct strv work; /* its top entries */
};

static void showing_free(struct showing *self)
{
	strv_free(&self->work);
}

static void add_entry(const struct showing *self, const char *path)
{
	mode_t type = kept_type(self->sandbox->dir, path);
	bool is_shared = false;
	vec_each(entry, &self->work) {
		if (path_within(path, *entry) && kept_type(self->first, path))
			return;
		is_shared |= path_inside(*entry, path);
	}
	AUTO(strv) names = { 0 };
	AUTO_FD int dir = is_shared ? kept_open(self->sandbox->dir, path) : -1;
	if (dir >= 0)
		dir_list(dir, &names);
	vec_each(name, &names) {
		AUTO_FREE char *below = path_join(path, *name);
		add_entry(self, below);
	}
	if (!is_shared && (S_ISDIR(type) || S_ISREG(type)))
		vec_push(&self->facts->kept_entries,
			 (struct host_mount){
				 .kind = self->kind,
				 .source = xasprintf("%s/" KEPT "/" KEPT_FILES "%s", self->sandbox->path, path),
				 .dest = xstrdup(path),
				 .type = type,
				 .origin = { RANK_BUILT_IN, "kept" } });
}

static void add_entries(struct facts *facts, const struct sandbox *sandbox, enum mount_kind kind, int first)
{
	AUTO(showing) self = { facts, sandbox, kind, first };
	AUTO(strv) entries = { 0 };
	if (kept_list(sandbox->dir, &entries) == 0 && entries.len && kept_list(first, &self.work) == 0)
		vec_each(entry, &entries)
			add_entry(&self, *entry);
}

char *kept_gather(const struct projects *projects, struct facts *facts)
{
	const struct sandbox *first = &projects->items->files.sandbox;
	enum mode mode = (enum mode)facts->policy->mode.value;
	bool keeps = mode == MODE_REVIEW || mode == MODE_WRITE;
	if (mode == MODE_NONE)
		return NULL;
	if (mode == MODE_READ)
		add_entries(facts, first, MOUNT_RO, -1);
	for (size_t i = 1; i < projects->len; i++)
		add_entries(facts, &projects->items[i].files.sandbox, keeps ? MOUNT_RW : MOUNT_RO, first->dir);
	if (keeps)
		return path_join(first->path, KEPT);
	bool has_work = policy_starts_from_snapshot(facts->policy) || kept_holds_work(first->dir);
	return mode == MODE_DISCARD && has_work ? path_join(first->path, THROWAWAY "/" KEPT) : NULL;
}

int kept_begin_run(struct context *context, const struct project *first, struct error *err)
{
	const struct sandbox *sandbox = &first->files.sandbox;
	if (context->policy->mode.value != MODE_DISCARD)
		return 0;
	owner_override_modes(&context->owner);
	AUTO_FD int copy = dir_ensure(sandbox->dir, THROWAWAY);
	progress_begin(context->report, "copying the work beside the project");
	int result = copy < 0 ? -1
			      : mirror_entry(&(struct mirror){ &context->owner, context->report }, sandbox->dir,
					     copy, KEPT);
	if (result < 0)
		error_set_errno(err, "cannot copy %s/" KEPT, sandbox->path);
	progress_end(context->report);
	return result < 0 ? -1 : 0;
}

/* What cannot be moved stays where it is, and is named there. */
static void move_entry(const struct project *first, const char *path, const struct project *to)
{
	AUTO(kept_mounts) kept = KEPT_MOUNTS_INIT;
	AUTO_FREE char *parent = path_parent(path);
	AUTO_FREE char *store = path_join(to->files.sandbox.path, KEPT);
	AUTO_FD int from = to == first ? -1 : kept_open(first->files.sandbox.dir, parent);
	AUTO_FD int dir = from < 0 || kept_mounts_open(&kept, store) < 0
				  ? -1
				  : kept_mounts_open_directory(&kept, parent, S_IRWXU);
	if (dir >= 0 && kept_mounts_note(&kept, MADE_HOME, first->user->real_home) == 0)
		rename_to_vacant(from, path_name(path), dir, path_name(path));
}

/* The project of whose repository the directory is a linked work tree, or NULL. */
static const struct project *project_of_tree(const struct projects *projects, int dir, const char *path)
{
	AUTO(buf) text = { 0 };
	AUTO_FD int file = file_open_regular(dir, ".git");
	if (file < 0 || read_all(file, SMALL_FILE_LIMIT, &text) < 0 || !text_after(buf_text(&text), "gitdir: "))
		return NULL;
	AUTO_FREE char *record = path_absolute(path, text_after(text_trim(text.data), "gitdir:") + 1);
	vec_each(project, projects)
		if (project->place.common && path_inside(record, project->place.common))
			return project;
	return NULL;
}

/* A work tree has to be in the sandbox that has its record. Returns whether path is or holds one. */
static bool move_trees(const struct projects *projects, const char *path, int depth)
{
	AUTO_FD int dir = kept_open(projects->items->files.sandbox.dir, path);
	const struct project *owner = dir < 0 ? NULL : project_of_tree(projects, dir, path);
	if (owner) {
		move_entry(projects->items, path, owner);
		return true;
	}
	AUTO(strv) dirs = { 0 };
	AUTO(strv) others = { 0 };
	bool found = false;
	if (dir >= 0 && depth && !file_exists(dir, ".git"))
		dir_list_apart(dir, &dirs, &others);
	vec_each(name, &dirs) {
		AUTO_FREE char *below = path_join(path, *name);
		found |= move_trees(projects, below, depth - 1);
	}
	return found;
}

/* Outside the home, the project that path lies nearest to: a run of that one alone shows the place. */
static const struct project *project_beside(const struct projects *projects, const char *path)
{
	AUTO_FREE char *dir = path_parent(path);
	for (; !path_within(path, projects->items->user->real_home); replace_text(&dir, path_parent(dir)))
		vec_each(project, projects)
			if (path_within(project->files.sandbox.project, dir))
				return project;
	return projects->items;
}

void kept_distribute(const struct projects *projects)
{
	enum { SEARCH_DEPTH = 4 };
	AUTO(strv) entries = { 0 };
	kept_list(projects->items->files.sandbox.dir, &entries);
	vec_each(entry, &entries)
		if (!move_trees(projects, *entry, SEARCH_DEPTH))
			move_entry(projects->items, *entry, project_beside(projects, *entry));
}

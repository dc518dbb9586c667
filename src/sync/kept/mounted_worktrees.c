#include "sync/kept/mounted_worktrees.h"

#include <errno.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "state/kept.h"
#include "state/overlay_source.h"
#include "state/worktree_detect.h"
#include "sync/kept/assign_to_project.h"
#include "sync/kept/worktrees.h"

#define MOUNTS "kept-in-mounts"
#define WRITES_THROUGH "write"

static void add_mount(struct strv *fields, const struct sandbox *sandbox, const char *dir, const char *dest)
{
	strv_add_all(fields, ARGV(path_inside(dir, sandbox->path) ? path_below(dir, sandbox->path) : dir, dest));
}

static void add_layer(struct strv *fields, const struct sandbox *sandbox, const char *layer, const char *dest)
{
	AUTO_FREE char *upper = path_join(layer, "upper");
	add_mount(fields, sandbox, upper, dest);
}

static void list_mounts(struct strv *fields, const struct sandbox *sandbox, const struct plan *plan,
			const struct overlays *overlays, const char *session)
{
	AUTO_FREE char *agents = path_join(session, "agents");
	vec_each(step, &plan->steps)
		if (step->kind == STEP_RW && path_inside(step->source, agents))
			add_mount(fields, sandbox, step->source, step->dest);
	vec_each(overlay, overlays) {
		if (!overlay->kernel_dir || !step_is_overlay_mount(overlay->step))
			continue;
		add_layer(fields, sandbox, overlay->dir, overlay->step->dest);
		if (overlay->engine != ENGINE_KERNEL) /* The run may yet fall back on that. */
			add_layer(fields, sandbox, overlay->kernel_dir, overlay->step->dest);
	}
}

static void move_in(const struct project *project, const char *top, const char *dir, const char *dest)
{
	const struct sandbox *sandbox = &project->files.sandbox;
	AUTO_FREE char *record = NULL;
	AUTO_FREE char *parent = path_parent(top);
	AUTO_FREE char *whole = path_absolute(sandbox->path, dir);
	AUTO_FD int from = kept_open(sandbox->dir, parent);
	AUTO_FD int tree = dir_open(from, path_name(top));
	if (tree < 0 || !work_tree_at(tree, top, &record) || !worktrees_is_project_record(project, record))
		return;
	AUTO_FD int root = dir_make_path(whole) < 0 ? -1 : dir_open(AT_FDCWD, whole);
	AUTO_FD int to = root < 0 ? -1 : dir_walk(root, path_below(parent, dest), true);
	if (to >= 0)
		rename_to_vacant(from, path_name(top), to, path_name(top));
}

int mounted_worktrees_move_in(const struct project *project, const struct plan *plan,
			      const struct overlays *overlays, const char *session, struct error *err)
{
	const struct sandbox *sandbox = &project->files.sandbox;
	AUTO(strv) fields = { 0 };
	AUTO(strv) entries = { 0 };
	strv_add(&fields, project->policy->mode.value == MODE_WRITE ? WRITES_THROUGH : "review");
	list_mounts(&fields, sandbox, plan, overlays, session);
	if (fields.len == 1)
		return 0;
	if (file_replace_list(sandbox->dir, MOUNTS, &fields, false) < 0)
		return fail_errno(err, "cannot write %s/" MOUNTS, sandbox->path);

	kept_list(sandbox->dir, &entries);
	vec_each(entry, &entries) {
		const struct step *parent = plan_parent(plan, *entry);
		size_t i = 2;
		while (parent && i < fields.len && !streq(fields.items[i], parent->dest))
			i += 2;
		if (parent && i < fields.len)
			move_in(project, *entry, fields.items[i - 1], fields.items[i]);
	}
	return 0;
}

/* Whether the run can have made or used a work tree. If not, its caches need not be searched. */
static bool may_have_trees(const struct project *project, bool writes_through)
{
	if (!project->location.common ||
	    (!writes_through && !worktrees_have_entry(project, project->location.common, false)))
		return false;
	AUTO_FREE char *records = path_join(project->location.common, "worktrees");
	AUTO_FREE char *modules = path_join(project->location.common, "modules");
	return worktrees_have_entry(project, records, writes_through) ||
	       worktrees_have_entry(project, modules, writes_through);
}

/* Adds the project's work trees in one mount to tops; or, if that is NULL, moves them out. */
static int visit_mount(const struct project *project, const char *dir, const char *dest, struct strv *tops)
{
	AUTO(work_trees) trees = { 0 };
	AUTO_FD int root = dir_open(project->files.sandbox.dir, dir);
	AUTO(cursor) cursor = CURSOR(root);
	work_trees_find_in(&trees, root, dest, WORK_TREES_FIX_MODES | WORK_TREES_NESTED);
	const char *taken = NULL;
	vec_each(tree, &trees) {
		if (taken && path_inside(tree->top, taken))
			continue;
		if (!worktrees_is_project_record(project, tree->record) ||
		    !worktrees_have_entry(project, tree->record, true))
			continue;
		taken = tree->top;
		int from = cursor_parent(&cursor, path_below(tree->top, dest), false);
		if (tops)
			strv_add(tops, tree->top);
		else if (from < 0 || file_open_up(from, ".", S_IWUSR) < 0 ||
			 assign_to_project_entry(project, from, tree->top) < 0)
			return -1;
	}
	return 0;
}

/* Returns 1 if the run had such mounts. */
static int visit_mounts(const struct project *project, struct strv *tops)
{
	AUTO(strv) fields = { 0 };
	if (file_read_list(project->files.sandbox.dir, MOUNTS, &fields) < 0)
		return errno == ENOENT ? 0 : -1;
	bool in_layers = fields.len && may_have_trees(project, streq(fields.items[0], WRITES_THROUGH));
	for (size_t i = 2; i < fields.len; i += 2)
		if ((in_layers || !text_ends_with(fields.items[i - 1], "/upper")) &&
		    visit_mount(project, fields.items[i - 1], fields.items[i], tops) < 0)
			return -1;
	return 1;
}

void mounted_worktrees_list(const struct project *project, struct strv *tops)
{
	visit_mounts(project, tops);
}

int mounted_worktrees_move_out(const struct project *project, struct error *err)
{
	const struct sandbox *sandbox = &project->files.sandbox;
	int found = visit_mounts(project, NULL);
	if (found < 0 || (found && file_remove(sandbox->dir, MOUNTS) < 0))
		return fail_errno(err, "cannot move the work trees in its mounts to %s/" KEPT, sandbox->path);
	return 0;
}

typedef void search_fn(int upper, const char *dest, const struct strv *known, struct strv *tops);

static void search_layers(const struct project *project, search_fn *search, const struct strv *known,
			  struct strv *tops)
{
	AUTO(strv) names = { 0 };
	AUTO_FD int layers = dir_open(project->files.sandbox.dir, "overlays");
	if (layers >= 0)
		dir_list_no_links(layers, &names);
	vec_each(name, &names) {
		AUTO_FREE char *dest = overlay_source_dest(layers, *name);
		AUTO_FREE char *path = path_join(*name, "upper");
		AUTO_FD int upper = dest ? dir_walk(layers, path, false) : -1;
		if (upper >= 0)
			search(upper, dest, known, tops);
	}
}

static void search_edits(int upper, const char *dest, const struct strv *known, struct strv *tops)
{
	vec_each(top, known) {
		AUTO_FD int dir = path_within(*top, dest) ? dir_walk(upper, path_below(*top, dest), false) : -1;
		if (dir >= 0 && dir_is_empty(dir) != 1)
			strv_add(tops, *top);
	}
}

void mounted_worktrees_find_edited(const struct project *project, struct strv *tops)
{
	AUTO(strv) names = { 0 };
	AUTO(strv) known = { 0 };
	AUTO_FREE char *all = project->location.common ? path_join(project->location.common, "worktrees") : NULL;
	AUTO_FD int records = all ? dir_open(AT_FDCWD, all) : -1;
	if (records < 0 || dir_list(records, &names) < 0)
		return;
	vec_each(name, &names) {
		AUTO_FREE char *path = path_join(all, *name);
		AUTO_FD int record = dir_open(records, *name);
		char *top = work_tree_named_by(record, path);
		if (top)
			strv_take(&known, top);
	}
	search_layers(project, search_edits, &known, tops);
}

/* A commit tells work from a package manager's clone. An initial one does not, since some tools make that. */
static bool has_logged_commit(int upper, const char *top)
{
	AUTO(buf) log = { 0 };
	AUTO_FREE char *path = path_join(top, ".git/logs");
	AUTO_FD int logs = dir_walk(upper, path, false);
	AUTO_FD int file = logs < 0 ? -1 : file_open_regular(logs, "HEAD");
	if (file < 0)
		return false;
	return read_all(file, SMALL_FILE_LIMIT, &log) < 0 || strstr(buf_text(&log), "\tcommit: ") ||
	       strstr(buf_text(&log), "\tcommit (amend): ");
}

static void search_clones(int upper, const char *dest, const struct strv *known, struct strv *tops)
{
	AUTO(work_trees) trees = { 0 };
	work_trees_find_in(&trees, upper, dest, WORK_TREES_NESTED);
	vec_each(tree, &trees)
		if (has_logged_commit(upper, path_below(tree->top, dest)))
			strv_add(tops, tree->top);
}

void mounted_worktrees_find_clones(const struct project *project, struct strv *tops)
{
	search_layers(project, search_clones, NULL, tops);
}

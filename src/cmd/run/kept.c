#include "cmd/run/kept.h"

#include "base/path.h"
#include "base/sys/tree.h"
#include "state/kept.h"
#include "sync/files/copy.h"
#include "sync/kept/assign_to_project.h"
#include "sync/kept/mounted_worktrees.h"

struct kept_mounter {
	struct facts *facts;
	const struct sandbox *sandbox;
	enum mount_kind kind;
	int first;        /* the sandbox whose work no mount may cover; or -1 */
	struct strv work; /* its top entries */
};

static void kept_mounter_free(struct kept_mounter *self)
{
	strv_free(&self->work);
}

static void add_entry(const struct kept_mounter *self, const char *path)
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
	AUTO(kept_mounter) self = { facts, sandbox, kind, first };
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

static bool is_too_deep(void *data, int dir, const char *name, int depth)
{
	*(bool *)data |= depth > TREE_DEPTH_LIMIT;
	return depth > TREE_DEPTH_LIMIT;
}

static int copy_to_throwaway(struct context *context, const struct sandbox *sandbox, struct error *err)
{
	bool is_cut = false;
	struct copy_options options = { &context->owner, context->report, .omits = is_too_deep, .data = &is_cut };
	owner_override_modes(&context->owner);
	AUTO_FD int copy = dir_ensure(sandbox->dir, THROWAWAY);
	progress_begin(context->report, "copying the work beside the project");
	int result = copy < 0 ? -1 : copy_tree(&options, sandbox->dir, copy, KEPT);
	if (result < 0)
		error_set_errno(err, "cannot copy %s/" KEPT, sandbox->path);
	progress_end(context->report);
	if (is_cut)
		report_note(context->report, "this run does not see kept work that is nested more than %d deep",
			    TREE_DEPTH_LIMIT);
	return result < 0 ? -1 : 0;
}

int kept_begin_run(struct context *context, const struct projects *projects, const struct plan *plan,
		   const struct overlays *overlays, const char *session, struct error *err)
{
	if (context->policy->mode.value == MODE_DISCARD)
		return copy_to_throwaway(context, &projects->items->files.sandbox, err);
	vec_each(project, projects)
		if (mounted_worktrees_move_in(project, plan, overlays, session, err) < 0)
			return -1;
	return assign_to_project_prepare(projects, err);
}

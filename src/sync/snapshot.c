#include "sync/snapshot.h"

#include "base/path.h"
#include "base/sys/fd.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "state/kept.h"
#include "state/restore.h"
#include "state/snapshots.h"
#include "sync/files/base_log.h"
#include "sync/files/copy.h"
#include "sync/files/normalize.h"
#include "sync/lifecycle.h"

/* As a pass of copy_tree_until_stable(). A layer with the records of another moment could say anything. */
static int copy_members(struct copy_options mirror, int from, int to)
{
	AUTO(sandbox) source = { .dir = dup_fd(from), .path = xstrdup("") };
	AUTO(error) damaged = { 0 };
	sandbox_read_records(&source, &damaged);
	mirror.engine = source.engine;

	int changed = 0;
	for (const char *const *member = snapshot_members; *member; member++) {
		int result = copy_tree(&mirror, from, to, *member);
		if (result < 0)
			return -1;
		bool is_record = !text_is_one_of(*member, ARGV("upper", BASE_LOG, "base", KEPT));
		changed |= !result ? 0 : is_record ? COPY_MUST_REPEAT : COPY_CHANGED;
	}
	AUTO(strv) parts = { 0 };
	sandbox_dir_list_parts(from, &parts);
	vec_each(name, &parts) {
		AUTO_FD int part = dir_open(from, *name);
		AUTO_FD int copy = part < 0 ? -1 : dir_ensure(to, *name);
		int result = copy < 0 ? -1 : copy_members(mirror, part, copy);
		if (result < 0)
			return -1;
		changed |= result;
	}
	return changed;
}

static int copy_once(const struct workspace *workspace, int64_t since, int from, int to, struct error *err)
{
	progress_begin(workspace->report, "copying the pending changes");
	int changed = copy_members((struct copy_options){ workspace->owner, workspace->report, .since = since },
				   from, to);
	if (changed < 0)
		error_set_errno(err, "cannot copy the changes in %s", workspace->sandbox->path);
	progress_end(workspace->report);
	return changed;
}

struct copying {
	const struct workspace *workspace;
	int draft;
	struct error *err;
};

static int copy_again(void *data, int64_t since)
{
	const struct copying *copying = data;
	return copy_once(copying->workspace, since, copying->workspace->sandbox->dir, copying->draft, copying->err);
}

/* The copy is at rest, so its bases belong in a baseline. */
static int settle_copy(const struct pending *layer, int dir, const struct timespec *start, struct error *err)
{
	const struct sandbox *original = &layer->sandbox;
	AUTO(pending) copy = PENDING_INIT;
	copy.sandbox = (struct sandbox){ .project = xstrdup(original->project),
					 .label = xstrdup(original->label),
					 .path = xstrdup(original->path),
					 .dir = dup_fd(dir),
					 .run_start = start };
	if (sandbox_read_records(&copy.sandbox, err) < 0 ||
	    pending_open(&copy, layer->workspace.owner, layer->workspace.report, err) < 0)
		return -1;
	return normalize_layer(&copy.workspace, err);
}

int snapshot_take(const struct project *project, const struct timespec *start, int draft, struct error *err)
{
	const struct workspace *workspace = &project->files.workspace;
	if (!start)
		return copy_once(workspace, 0, workspace->sandbox->dir, draft, err) < 0 ? -1 : 1;

	int still = copy_tree_until_stable(copy_again, &(struct copying){ workspace, draft, err });
	if (still < 0 && !err->text)
		return fail(err, "the records in %s keep changing; check the clock, or try again after the run",
			    workspace->sandbox->path);
	AUTO_FD int part =
		project->git.sandbox.project ? dir_open(draft, path_name(project->git.sandbox.path)) : -1;
	if (still < 0 || settle_copy(&project->files, draft, start, err) < 0 ||
	    (part >= 0 && settle_copy(&project->git, part, start, err) < 0))
		return -1;
	return kept_tidy(draft, NULL) < 0
		       ? fail_errno(err, "cannot make a snapshot in %s", workspace->sandbox->path)
		       : still;
}

static int stage(const struct project *project, int snapshot, bool undoable, struct error *err)
{
	const struct sandbox *sandbox = &project->files.sandbox;
	AUTO_FD int members = restore_swap_prepare(sandbox);
	if (members >= 0 && snapshot >= 0 && copy_once(&project->files.workspace, 0, snapshot, members, err) < 0)
		return -1;
	return members < 0 || restore_swap_commit(sandbox, undoable) < 0
		       ? fail_errno(err, "cannot restore into %s", sandbox->path)
		       : 0;
}

int snapshot_restore(struct project *project, int snapshot, bool undoable, struct owner *owner, struct error *err)
{
	owner_override_modes(owner);
	if (stage(project, snapshot, undoable, err) < 0) {
		restore_swap_finish(&project->files.sandbox);
		return -1;
	}
	sandbox_set_reviewed(&project->files.sandbox, false);
	if (project_reload(project, err) < 0 ||
	    project_open(project, owner, project->files.workspace.report, err) < 0)
		return -1;
	return lifecycle_normalize(project, err);
}

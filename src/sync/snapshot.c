#include "sync/snapshot.h"

#include <errno.h>

#include "base/path.h"
#include "base/sys/fd.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "state/kept.h"
#include "state/restore_swap.h"
#include "state/snapshots.h"
#include "sync/checkpoint/thin.h"
#include "sync/files/base_log.h"
#include "sync/files/copy.h"
#include "sync/files/normalize.h"
#include "sync/lifecycle.h"

/* A layer with the records of another moment could say anything. */
static int copy_sandbox(struct copy_options options, int from, int to)
{
	AUTO(sandbox) source = { .dir = dup_fd(from), .path = xstrdup("") };
	AUTO(error) damaged = { 0 };
	sandbox_read_records(&source, &damaged);
	options.engine = source.engine;

	int changed = 0;
	for (const char *const *member = snapshot_members; *member; member++) {
		int result = copy_tree(&options, from, to, *member);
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
		int result = copy < 0 ? -1 : copy_sandbox(options, part, copy);
		if (result < 0)
			return -1;
		changed |= result;
	}
	return changed;
}

/* Two names of one file have one key, and so stay one file. */
static int link_from_store(void *data, int from, int to, const char *name, const struct stat *status)
{
	const struct snapshot_copy *copy = data;
	struct manifest_entry entry = { .stat = stat_data_of(status) };
	if (store_add(copy->store, copy->owner, from, name, &entry) < 0)
		return -1;
	return linkat(copy->store->files, entry.key.hex, to, name, 0) == 0;
}

/* One pass of copy_tree_until_stable(). */
static int copy_once(void *data, int64_t since)
{
	const struct snapshot_copy *copy = data;
	struct copy_options options = { copy->owner, copy->report, ENGINE_KERNEL,
					since,       .data = data, .links = copy->store ? link_from_store : NULL };
	progress_begin(copy->report, copy->members ? "copying files" : "copying the pending changes");
	int changed = copy->members ? 0 : copy_sandbox(options, copy->from, copy->to);
	for (const char *const *member = copy->members; member && *member && changed >= 0; member++)
		changed |= copy_tree(&options, copy->from, copy->to, *member);
	int failure = changed < 0 ? errno : EAGAIN;
	progress_end(copy->report);
	errno = failure;
	return changed;
}

int snapshot_copy(struct snapshot_copy copy, bool live)
{
	return live ? copy_tree_until_stable(copy_once, &copy) : copy_once(&copy, 0) < 0 ? -1 : 1;
}

static int copy_pending(const struct workspace *workspace, struct store *store, int from, int to, bool live,
			struct error *err)
{
	const char *path = workspace->sandbox->path;
	int stable = snapshot_copy(
		(struct snapshot_copy){ workspace->owner, workspace->report, NULL, from, to, store }, live);
	if (stable < 0 && errno == EAGAIN)
		return fail(err, "the records in %s keep changing; check the clock, or try again after the run",
			    path);
	return stable < 0 ? fail_errno(err, "cannot copy the changes in %s", path) : stable;
}

/* The copy is at rest, so its bases belong in a baseline. */
static int normalize_copy(const struct pending *layer, int dir, const struct timespec *start, struct error *err)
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
	copy.workspace.ignoring = layer->workspace.ignoring;
	return normalize_layer(&copy.workspace, NULL, err);
}

int snapshot_take(const struct project *project, const struct timespec *start, struct store *store, int draft,
		  struct error *err)
{
	const struct workspace *workspace = &project->files.workspace;
	int stable = copy_pending(workspace, store, workspace->sandbox->dir, draft, start, err);
	if (stable < 0 || !start)
		return stable;
	AUTO_FD int part =
		project->git.sandbox.project ? dir_open(draft, path_name(project->git.sandbox.path)) : -1;
	if (normalize_copy(&project->files, draft, start, err) < 0 ||
	    (part >= 0 && normalize_copy(&project->git, part, start, err) < 0))
		return -1;
	return kept_tidy(draft, NULL) < 0
		       ? fail_errno(err, "cannot make a snapshot in %s", workspace->sandbox->path)
		       : stable;
}

static int stage(const struct project *project, int snapshot, bool undoable, struct error *err)
{
	const struct sandbox *sandbox = &project->files.sandbox;
	AUTO_FD int members = restore_swap_prepare(sandbox);
	if (members >= 0 && snapshot >= 0 &&
	    copy_pending(&project->files.workspace, NULL, snapshot, members, false, err) < 0)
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
	if (project_reload(project, err) < 0 ||
	    project_open(project, owner, project->files.workspace.report, err) < 0)
		return -1;
	return lifecycle_normalize(project, err);
}

int snapshot_open(struct project *project, const char *label, struct owner *owner, struct report *report,
		  struct error *err)
{
	AUTO_FREE char *top = xasprintf("%s/" SNAPSHOTS "/%s", project->files.sandbox.path, label);
	project_each_layer(layer, project) {
		struct sandbox *sandbox = &layer->sandbox;
		replace_text(&sandbox->path,
			     path_join(top, layer == &project->git ? path_name(sandbox->path) : ""));
		if (replace_fd(&sandbox->dir, dir_open(AT_FDCWD, sandbox->path)) < 0 && errno != ENOENT)
			return fail_errno(err, "cannot open %s", sandbox->path);
		if (sandbox->dir >= 0 && sandbox_read_records(sandbox, err) < 0)
			return -1;
	}
	return project_open(project, owner, report, err);
}

void snapshot_release_files(const struct policy *policy, int owner)
{
	AUTO(store) store = STORE_INIT;
	if (file_exists(owner, CHECKPOINTS) && store_open(&store, owner) == 0)
		thin_now(&store, policy, owner);
}

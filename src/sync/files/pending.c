#include "sync/files/pending.h"

#include <errno.h>

#include "base/sys/fd.h"
#include "base/sys/tree.h"
#include "state/running.h"
#include "sync/files/copy.h"
#include "sync/files/journal.h"
#include "sync/files/normalize.h"
#include "sync/files/sync.h"

static bool is_replaced(const struct workspace *workspace)
{
	const struct stat *was = &workspace->sandbox->project_status;
	struct stat now;
	if (workspace->project < 0)
		return errno == ENOENT || errno == ENOTDIR;
	return fstat(workspace->project, &now) == 0 && (now.st_ino != was->st_ino || now.st_dev != was->st_dev);
}

int pending_open(struct pending *pending, const struct owner *owner, struct report *report, struct error *err)
{
	struct workspace *workspace = &pending->workspace;
	struct sandbox *sandbox = &pending->sandbox;
	close_fd(&workspace->project);
	close_fd(&workspace->upper);
	*workspace = (struct workspace){ sandbox, owner,
					 report,  dir_open(AT_FDCWD, sandbox->project),
					 -1,      workspace->ignoring };
	/* Normalizing against another directory would drop the changes that happen to match that one. */
	if (sandbox->project_status.st_mode && is_replaced(workspace))
		return fail(
			err,
			"%s has been moved, deleted or replaced meanwhile; its changes are kept, so review them with "
			"--check-diff where it is now",
			sandbox->label);
	if (workspace->project < 0)
		return fail_errno(err, "cannot open %s", sandbox->label);
	if (sandbox->dir >= 0 && (workspace->upper = dir_open(sandbox->dir, "upper")) < 0 && errno != ENOENT)
		return fail_errno(err, "cannot open %s/upper", sandbox->path);
	return 0;
}

bool pending_needs_normalizing(const struct pending *pending)
{
	struct timespec start;
	return sync_was_cut_short(&pending->sandbox) || journal_has_trash(&pending->sandbox) ||
	       running_since(&pending->sandbox, &start);
}

int pending_normalize(struct pending *pending, struct error *err)
{
	if (pending->sandbox.dir < 0)
		return 0;
	tree_remove(pending->sandbox.dir, THROWAWAY);
	tree_remove(pending->sandbox.dir, THROWAWAY_ROOTS);
	return sync_recover(&pending->workspace, err) < 0 ? -1 : normalize_layer(&pending->workspace, NULL, err);
}

int pending_copy_to_throwaway(const struct pending *pending, struct error *err)
{
	const struct workspace *workspace = &pending->workspace;
	struct copy_options options = { workspace->owner, workspace->report, pending->sandbox.engine };
	AUTO_FD int copy = dir_ensure(pending->sandbox.dir, THROWAWAY);
	progress_begin(workspace->report, "copying the pending changes");
	int result = copy < 0 ? -1 : copy_tree(&options, pending->sandbox.dir, copy, "upper");
	if (result < 0)
		error_set_errno(err, "cannot copy the pending changes in %s", pending->sandbox.path);
	progress_end(workspace->report);
	return result < 0 ? -1 : 0;
}

void pending_free(struct pending *pending)
{
	changes_free(&pending->changes);
	close_fd(&pending->mount);
	close_fd(&pending->workspace.project);
	close_fd(&pending->workspace.upper);
	sandbox_free(&pending->sandbox);
}

#include "sync/files/pending.h"

#include "base/sys/fd.h"
#include "base/sys/tree.h"
#include "state/running.h"
#include "sync/files/copy.h"
#include "sync/files/journal.h"
#include "sync/files/normalize.h"
#include "sync/files/sync.h"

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
	return sync_recover(&pending->workspace, err) < 0 ? -1 : normalize_layer(&pending->workspace, err);
}

int pending_copy_to_throwaway(const struct pending *pending, struct error *err)
{
	const struct workspace *workspace = &pending->workspace;
	struct copy_options mirror = { workspace->owner, workspace->report, pending->sandbox.engine };
	AUTO_FD int copy = dir_ensure(pending->sandbox.dir, THROWAWAY);
	progress_begin(workspace->report, "copying the pending changes");
	int result = copy < 0 ? -1 : copy_tree(&mirror, pending->sandbox.dir, copy, "upper");
	if (result < 0)
		error_set_errno(err, "cannot copy the pending changes in %s", pending->sandbox.path);
	progress_end(workspace->report);
	return result < 0 ? -1 : 0;
}

void pending_free(struct pending *pending)
{
	changes_free(&pending->changes);
	workspace_free(&pending->workspace);
	sandbox_free(&pending->sandbox);
}

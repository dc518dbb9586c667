#include "change/pending.h"

#include "change/journal.h"
#include "change/settle.h"
#include "change/sync.h"
#include "store/running.h"

bool pending_is_unsettled(const struct pending *pending)
{
	struct timespec start;
	return sync_was_cut_short(&pending->sandbox) || journal_has_trash(&pending->sandbox) ||
	       running_since(&pending->sandbox, &start);
}

int pending_settle(struct pending *pending, struct error *err)
{
	if (pending->sandbox.dir < 0)
		return 0;
	return sync_recover(&pending->workspace, err) < 0 ? -1 : settle(&pending->workspace, err);
}

void pending_free(struct pending *pending)
{
	changes_free(&pending->changes);
	workspace_free(&pending->workspace);
	sandbox_free(&pending->sandbox);
}

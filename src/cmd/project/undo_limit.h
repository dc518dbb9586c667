/* The bound on what is kept for --undo. */
#pragma once

#include "config/policy.h"
#include "sync/files/sync.h"

/* Past the bound, fails unless --force was given, and then marks the sync as disposable. */
int undo_limit_apply(const struct policy *policy, const struct sandbox *sandbox, struct sync_request *sync,
		     bool applying, struct error *err);

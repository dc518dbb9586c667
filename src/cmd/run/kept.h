/*
 * A run's use of the work that is kept beside its projects. There is one home inside, so the first project's
 * sandbox takes all that the run writes there. What the others keep is mounted in, and they take theirs back
 * afterwards.
 */
#pragma once

#include "cmd/actions.h"
#include "plan/host/facts.h"
#include "sandbox/overlay/overlay.h"

/* Adds the entries to mount to facts. Returns the directory for facts->kept, which the caller frees; or NULL. */
char *kept_gather(const struct projects *projects, struct facts *facts);

/* Under the locks, for a run that got such a directory. */
int kept_begin_run(struct context *context, const struct projects *projects, const struct plan *plan,
		   const struct overlays *overlays, const char *session, struct error *err);

/* Deleting one sandbox, for --remove, --prune and a server. */
#pragma once

#include "cmd/actions.h"

/* Takes its lock. Returns 1 if it is gone, or would be; and 0, with a warning, if it holds work and there is no
 * --force. With spares_snapshots not even that deletes one. */
int remove_unless_pending(struct context *context, struct project *project, bool spares_snapshots,
			  struct error *err);

/* For one that a server made. Returns as that does; one that holds work stays, as an ordinary sandbox. */
int remove_served(struct context *context, struct project *project, struct error *err);

/* Whether a session's directory holds what an agent has nowhere else. If so, says that it was kept. */
bool remove_spares_sessions(const struct context *context, const char *session, const char *label);

/*
 * An agent's state in a sandbox. Each of its directories is replaced by one that the sandbox owns and keeps, and
 * only what the profile lists comes from the host. Nothing of the host's is ever writable inside.
 */
#pragma once

#include "grants/grant.h"

/* What a sandbox keeps for one directory: files/, which is mounted, and beside it what only agentwrap sees. */
char *state_store_path(const char *session, const struct host_state *state);

/* The file beside files/ that stands while an entry there is a copy of the host's. The caller frees both names. */
char *state_base_name(const char *entry);

/* Adds the mounts and variables. Changes nothing on the host. */
int agent_state_plan(struct grant_context *context, const char *session, struct error *err);

/* Under the lock, with nothing running: makes the directories and mount points, and brings in what the host has. */
int agent_state_prepare(const struct facts *facts, const struct plan *plan, const char *session,
			struct report *report, struct error *err);

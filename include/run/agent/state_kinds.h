/*
 * Classifies what runs have left in a session's "agents" and "overlays", by what the agents' profiles say of it.
 * All of it is hostile. Changes nothing.
 */
#pragma once

#include "config/policy.h"
#include "plan/host/user.h"

/* The paths are relative to the session's directory. */
struct stored_state {
	struct strv resettable; /* the topmost entries that hold no conversation, memory or login */
	struct strv copies;     /* settings that are as the host has them, and that the next run would copy again */
	char *sessions_of;      /* an agent whose conversations or memory exist only here; or NULL */
};

void stored_state_scan(struct stored_state *stored, const struct user *user, const char *session);
void stored_state_free(struct stored_state *stored);

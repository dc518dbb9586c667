/* What a profile adds to its agent's command, and the line that tells the user what the agent gets. */
#pragma once

#include "grants/grant.h"

void agent_launch_plan(struct grant_context *context);

/* Takes a complete plan. */
void agent_announce(const struct facts *facts, const struct plan *plan, struct report *report);

/* Tells each agent where it runs, through the file of instructions that its profile names. */
#pragma once

#include "grants/grant.h"

/* Shows the user's own file with profiles/instructions.md after it. The agents' state must have been planned. */
void agent_instructions_plan(struct grant_context *context);

/* Tells an agent of the run's sidecars, by the words, file or variable that its profile describes. */
#pragma once

#include "grants/grant.h"

/* Needs its state planned. */
int mcp_config_plan(struct grant_context *context, const struct agent *agent, struct error *err);

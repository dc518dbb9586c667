/*
 * MCP servers beside the command. Each gets a sandbox of its own, which shares only the network with the command's,
 * and the projects if it asks for them. Neither can see the other's processes.
 */
#pragma once

#include "grants/grant.h"

/* Adds a helper for each, and tells the agents of them. */
int sidecars_plan(struct grant_context *context, const char *session, struct error *err);

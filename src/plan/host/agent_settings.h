/*
 * Reads the settings that an agent gets a copy of, and shows the scripts that they name. These are always the
 * host's files: nothing that a sandbox wrote is read here.
 */
#pragma once

#include "plan/host/facts.h"

/* A file that is unreadable or malformed is left out, with one line. */
void agent_settings_gather(struct facts *facts, struct host_state *state, struct report *report);

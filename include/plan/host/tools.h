/* Finds what the command needs in order to start, and the active nvm and conda environments. */
#pragma once

#include "plan/host/facts.h"

/* Adds read-only mounts and links for whatever the mounts so far do not show. */
void gather_tools(struct facts *facts);

/* Finds the agents' state on the host: what a run is given of it, and what has to stay masked. */
#pragma once

#include "plan/host/facts.h"

/* Needs all the mounts to be known. */
int gather_agents(struct facts *facts, struct report *report, struct error *err);

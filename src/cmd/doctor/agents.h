/* --doctor's findings about profiles and agents. */
#pragma once

#include "cmd/actions.h"
#include "cmd/ui/doctor.h"

void check_agents(struct findings *findings, const struct context *context);

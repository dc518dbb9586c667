/* --doctor's findings about profiles and agents. */
#pragma once

#include "ops/ops.h"
#include "render/doctor.h"

void check_agents(struct findings *findings, const struct context *context);

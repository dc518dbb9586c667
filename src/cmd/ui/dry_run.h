/* A plan as --dry-run shows it. The values of variables are left out, since they are often secrets. */
#pragma once

#include "cmd/ui/view.h"
#include "plan/plan.h"

void render_plan(const struct view *view, const struct plan *plan, const char *engine);
void render_plan_json(const struct view *view, const struct plan *plan, const char *engine);

/* The line at the start of a run that says which secrets stay out. */
#pragma once

#include "plan/plan.h"
#include "sync/project.h"

void withheld_report(const struct facts *facts, const struct plan *plan, const struct projects *projects,
		     struct report *report);

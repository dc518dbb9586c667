/* Adds to a run's plan the mounts and variables that git needs to work inside. */
#pragma once

#include "plan/plan.h"
#include "sync/project.h"

/*
 * Before the other facts are gathered: adds each git directory that lies outside its project, and sets shows_git.
 * Of several projects that share one, the one that has changes to it takes them, or else the first.
 */
void git_plan_mounts(struct projects *projects, struct facts *facts, struct report *report);
/* Lets git look for the repository above a project's mount, and turns signing off, since there is no key inside. */
void git_plan_variables(const struct projects *projects, struct plan *plan);

/* What a run needs for git to work inside. */
#pragma once

#include "plan/plan.h"
#include "repo/project.h"

/*
 * Before the other facts are gathered: adds each git directory that lies outside its project, and sets shows_git.
 * Of several projects that share one, the first takes its changes.
 */
void expose_repositories(struct projects *projects, struct facts *facts);
/* No key is at hand inside, so where the host's config signs, that is turned off. */
void expose_without_signing(const struct projects *projects, struct plan *plan);

/* Decides which directories a command line means. */
#pragma once

#include "cmd/actions.h"
#include "state/sandbox_list.h"

/* For the actions on all sandboxes: those of the projects and the name that were typed, if any were. */
int find_sandboxes(struct context *context, struct sandbox_list *sandboxes, struct error *err);

static inline bool choice_is_narrowed(const struct policy *policy)
{
	return policy->projects.len || policy->name_origin.rank == RANK_COMMAND_LINE;
}

/* Adds their real paths. The state must have been opened. */
int find_projects(const struct context *context, struct strv *paths, struct error *err);

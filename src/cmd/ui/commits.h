/* What is pending in a project's repositories, in git's own terms. */
#pragma once

#include "cmd/ui/change_list.h"
#include "cmd/ui/json.h"
#include "sync/project.h"

/* A line for each branch, commit, tag and stash. With commented, git apply passes over them. */
void list_repository(const struct view *view, const struct project *project, const struct repository *repository,
		     enum listing listing, bool commented);
/* Sets "commits" and "refs", and "checkouts" and "problems" if there are any. result_key is as in
 * render_review_json(). */
void json_set_repositories(json_t *object, const struct project *project, const char *result_key);

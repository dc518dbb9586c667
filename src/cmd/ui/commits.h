/* What is pending in a project's repositories, in git's own terms. */
#pragma once

#include "cmd/ui/change_list.h"
#include "cmd/ui/commit_log.h"
#include "cmd/ui/json.h"
#include "sync/project.h"

/*
 * A line for each branch, commit, tag and stash, and before a sync for what the listed files do not show. With
 * commented, git apply passes over them, and the latter come with their contents.
 */
void list_repository(const struct view *view, const struct project *project, struct repository *repository,
		     enum listing listing, bool commented);
/* That for each of the project's, and the latter also for those that the sandbox made. */
void list_repositories(const struct view *view, const struct project *project, enum listing listing,
		       bool commented);
/* --commits, for the same ones. */
int log_repositories(const struct view *view, const struct project *project, struct log_options options,
		     struct error *err);
/* Whether there are lines for what the files do not show. A review that is narrowed to a path can have them with
 * nothing pending. */
bool has_unlisted(const struct project *project);
/*
 * Sets "commits" and "refs"; "checkouts", "unlisted" and "problems" if there are any; and "log" for --commits.
 * result_key is as in render_review_json().
 */
void json_set_repositories(json_t *object, const struct project *project, const char *result_key);

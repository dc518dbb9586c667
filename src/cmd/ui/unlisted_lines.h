/* The C lines of a review: what a sync would put into git, and the listed files do not show. */
#pragma once

#include "cmd/ui/json.h"
#include "sync/git/unlisted.h"

/* A line for each path, or for each directory where there are many. */
void list_unlisted(const struct view *view, const struct unlisted *unlisted);
/* A line for each version, followed by its changes, all as comments that git apply passes over. */
void comment_unlisted(const struct view *view, const struct repository *repository,
		      const struct unlisted *unlisted);
/* An array with an object for each version. */
json_t *unlisted_as_json(const struct unlisted *unlisted);

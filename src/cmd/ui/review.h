/* What is pending in some projects, or what an action did with it, as text or JSON. */
#pragma once

#include "cmd/ui/change_list.h"
#include "cmd/ui/json.h"
#include "sync/project.h"

void render_review(const struct view *view, const struct projects *projects, enum listing listing);

/* Streamed, so that its size costs no memory. Unless result_key is NULL, each change says under that key if it was
 * chosen. */
void render_review_json(const struct view *view, const struct projects *projects, const char *result_key);
/* The same for a review, with the id of all the projects and that of each. */
void render_review_json_with_ids(const struct view *view, const struct projects *projects, const struct digest *id,
				 const struct digest *ids);

/* "~/side/" for an entry that kept_list() gave, escaped. The caller frees it. */
char *kept_label(const struct sandbox *sandbox, const char *entry, const char *home);

/* One line for each top entry that the sandbox keeps beside its project; in a patch, a comment. */
void render_kept(const struct view *view, const struct sandbox *sandbox, const char *home, bool commented);

/* An array with the path and the type of each. */
json_t *kept_as_json(const struct sandbox *sandbox);

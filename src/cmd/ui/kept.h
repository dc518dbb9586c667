/* The work that a sandbox keeps beside its project, as lines for a person or as JSON. */
#pragma once

#include "cmd/ui/json.h"

/* "~/side/" for an entry that kept_list() gave, escaped. The caller frees it. */
char *kept_label(const struct sandbox *sandbox, const char *entry, const char *home);

/* One line for each top entry; in a patch, a comment. */
void render_kept(const struct view *view, const struct sandbox *sandbox, const char *home, bool commented);

/* An array with the path and the type of each. */
json_t *kept_as_json(const struct sandbox *sandbox);

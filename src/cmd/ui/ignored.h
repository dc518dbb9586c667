/* Names the git-ignored paths that a sandbox has changed. */
#pragma once

#include "cmd/ui/view.h"
#include "sync/project.h"

/* A line for each. If they are many, those that one pattern ignores share a line. */
void list_ignored(const struct view *view, const struct changes *changes, bool only_chosen);

/* "node_modules/ and 2 more", escaped, for the caller to free; NULL if there are none. */
char *ignored_summary(const struct changes *changes, bool (*counts)(const struct change *));

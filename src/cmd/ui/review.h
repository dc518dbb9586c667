/* What is pending in some projects, or what an action did with it, as text or JSON. */
#pragma once

#include "cmd/ui/change_list.h"
#include "sync/project.h"

void render_review(const struct view *view, const struct projects *projects, enum listing listing);

/* Streamed, so that its size costs no memory. Unless outcome is NULL, each change says under that key if it was
 * chosen. */
void render_review_json(const struct view *view, const struct projects *projects, const char *outcome);

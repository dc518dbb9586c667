/* Shows a report through the user's pager. */
#pragma once

#include "base/error.h"
#include "base/strv.h"
#include "cmd/ui/view.h"

typedef int page_printer(const struct view *view, const void *subject, struct error *err);

/*
 * Calls print with a view of the pager; with view itself if that is no terminal, and again so if the pager cannot
 * be run. The pager is never looked for in the working directory or in one of projects.
 */
int page(const struct view *view, const struct strv *projects, page_printer *print, const void *subject,
	 struct error *err);

/* "PATH=" and the directories of search that are absolute and in none of projects. The caller frees it. */
char *safe_search_path(const char *search, const struct strv *projects);

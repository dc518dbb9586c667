/* Where the symlinks that the host has in a project lead, since what is written through one is no mere setting. */
#pragma once

#include "base/strv.h"

/* The most entries that are looked at, the shallowest first, so that a large project costs no more than that. */
enum { PROJECT_LINKS_LIMIT = 20000 };

/* Adds the absolute targets that lie outside the project. */
void project_links_find(const char *project, struct strv *targets);

/* Finds which of the host's repositories a project's changes touch, and marks git's own files as internal. */
#pragma once

#include "sync/project.h"

/* A repository that the sandbox created or removed is synced as plain files. */
void discover_repositories(struct project *project, struct pending *layer);

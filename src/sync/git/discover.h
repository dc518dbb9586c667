/* Finds the host's repositories among a project's changes, and marks their own state as internal. */
#pragma once

#include "sync/project.h"

/* A repository that only the sandbox has is just files, and so is one that it removed. */
void discover_repositories(struct project *project, struct pending *layer);

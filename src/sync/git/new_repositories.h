/*
 * Finds the repositories that the sandbox made or cloned. They are synced as plain files, which show nothing of
 * their history, so a review reads them to tell what the sandbox committed or staged there.
 */
#pragma once

#include "sync/project.h"

/*
 * Fills project->new_repositories with each one whose files are listed, ready for unlisted_find() or with its
 * problem set. Holds the git directory of one that has a held change in its own commits or its index.
 */
void new_repositories_find(struct project *project);

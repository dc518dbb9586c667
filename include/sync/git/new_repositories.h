/*
 * Finds the repositories that the sandbox made or cloned. They are synced as plain files, which show nothing of
 * their history, so a review reads them to tell what the sandbox committed or staged there.
 */
#pragma once

#include "sync/project.h"

/* Adds each one whose files are listed, ready for unlisted_find() or with its problem set. */
void new_repositories_find(const struct project *project, struct repositories *found);

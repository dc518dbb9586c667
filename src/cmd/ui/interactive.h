/* --interactive: the user narrows the chosen changes down, by directory, file and hunk. */
#pragma once

#include "cmd/actions.h"

/*
 * Comes after select_permitted(), and before select_consistent() or select_discardable(). What is declined becomes
 * excluded. Hunks are offered only when applying. It changes nothing on disk, so it may be cut short at any point.
 */
int interact(struct context *context, struct pending *pending, bool applying, struct error *err);
/* Afterwards: asks about each repository whose files were not declined. What is declined becomes excluded. */
void interact_on_git(struct context *context, struct project *project, bool applying);

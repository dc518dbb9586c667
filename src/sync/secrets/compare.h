/* Compares and merges a file of which the sandbox was shown a copy without its secrets, for files/three_way.h. */
#pragma once

#include "sync/files/three_way.h"

/* What compare_redacted() returns for any other file. */
enum { NOT_REDACTED = -2 };

/*
 * Returns an enum outcome other than OUTCOME_BOTH, or -1 with errno set. The caller frees merged, which then says
 * what a sync may write.
 */
int compare_redacted(const struct workspace *workspace, const struct node *node, struct merged_file *merged);

/* Sets has_secrets, whatever the sandbox was shown. ignoring is NULL for the layer over a git directory. */
void secrets_mark_changes(struct pending *layer, const struct ignoring *ignoring);

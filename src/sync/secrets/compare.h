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

/*
 * Sets has_secrets, whatever the sandbox was shown, and has a file wait that would put the placeholder in the place
 * of the host's. ignoring is NULL for the layer over a git directory.
 */
void secrets_mark_changes(struct pending *layer, const struct ignoring *ignoring);

/*
 * Whether the host's git, once it has a new entry at this path of the project, would write over a .env file whose
 * secrets are withheld. It does not ask before it replaces what it ignores.
 */
bool secrets_would_be_replaced(const struct workspace *workspace, const struct ignoring *ignoring, const char *path,
			       mode_t mode);

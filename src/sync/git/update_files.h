/*
 * Brings the files along for --update. One that the sandbox's commits touch, and that neither side has edited
 * since, becomes what the rebase has made of it. Any other is merged with the host's, as a sync would.
 */
#pragma once

#include "sync/git/behind_layer.h"
#include "sync/git/rebase.h"

struct update_files {
	const struct own_checkout *checkout; /* borrowed */
	struct index_diff rebased;           /* paths of the project: from the host's commit to the new tip */
};

/* Sets *obstacle if a file conflicts. */
int update_files_plan(struct update_files *self, const struct rebase *rebase, char **obstacle);
int update_files_write(const struct update_files *self, const struct rebase *rebase);
void update_files_free(struct update_files *self);

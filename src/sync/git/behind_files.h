/* Gives a sandbox that stays behind its own versions of the files in which the host's checkout differs. */
#pragma once

#include "sync/git/behind_layer.h"

/* staged is what the sandbox has staged. Returns 1 if it added any, else 0. */
int behind_files_keep(const struct own_checkout *self, const struct index_diff *staged);

/* A kept file that the host lacked needed no whiteout when the sandbox deleted it. Adds those that it needs now. */
int behind_files_keep_deletions(const struct own_checkout *self);

/* After a sync: gives back the applied files, where the host's are from another commit or branch. */
int behind_files_keep_applied(const struct project *project, struct error *err);

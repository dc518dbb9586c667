/* Decides whether the host's HEAD and index can be moved to the sandbox's, and which files wait if they cannot. */
#pragma once

#include "sync/project.h"

/* Call ref_updates_check() first. This may block more updates, and marks the changes that have to wait. */
int checkout_check(struct project *project, struct repository *repository, struct error *err);
/* Makes the files in a checkout's commits wait, since git would refuse to merge over them. */
void checkout_hold_back(const struct checkout *checkout, struct pending *files);

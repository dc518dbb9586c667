/* Decides whether the host's HEAD and index can be moved to the sandbox's, and which files wait if they cannot. */
#pragma once

#include "sync/project.h"

/* Call ref_updates_check() first. This may block more updates, and marks the changes that have to wait. */
int checkout_check(struct project *project, struct repository *repository, struct error *err);
/* Makes the files in a checkout's commits wait, since git would refuse to merge over them. */
void checkout_hold_back(const struct checkout *checkout, struct pending *files);

/*
 * After that: marks as waiting the changes in each work tree where the host has an operation unfinished, since
 * aborting it would wipe them. It runs no git.
 */
void checkout_wait_for_host(struct project *project);

/* Decides whether each of the host's checkouts can follow the sandbox's, and what has to wait if it cannot. */
#pragma once

#include "sync/project.h"

/* Needs the updates judged. May add objections to them, and marks the changes that wait. */
int checkout_check(struct project *project, struct repository *repository, struct error *err);
/* Makes the files of a checkout's commits wait, since git would not merge over them. */
void checkout_hold_back(const struct checkout *checkout, struct pending *files);

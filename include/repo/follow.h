/* Decides whether each of the host's checkouts can follow the sandbox's, and what has to wait if it cannot. */
#pragma once

#include "repo/project.h"

/* Needs the updates judged. May add objections to them, and marks the changes that wait. */
int follow_judge(struct project *project, struct repository *repository, struct error *err);

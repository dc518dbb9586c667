/* Compares the files of two sandboxes of one project, from their layers alone. */
#pragma once

#include "sync/project.h"

/*
 * Leaves in project the changes that lead from what other shows to what it shows, and no repositories. Both are
 * open, and other has to outlast those changes.
 */
int review_against(struct project *project, struct project *other, struct error *err);

/* Gives files a base that only git knows. Under the lock; the layer wants settling afterwards. */
#pragma once

#include "sync/project.h"

/*
 * Once the host has merged imported commits, the versions in those are what both sides have in common. Returns 1 if
 * any were merged, else 0.
 */
int import_records_update_bases(struct project *project, struct error *err);

/* Enters a checkpoint in the history, with the files that have changed and the commits made since the one before.
 */
#pragma once

#include "sync/checkpoint/take.h"

/* earlier is zeroed if there is none. */
void describe_checkpoint(const struct project *project, const struct store *store, const struct checkpoint *earlier,
			 const struct checkpoint *checkpoint, int64_t number);

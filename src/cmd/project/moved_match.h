/* Whether a directory of another name can be a sandbox's vanished project, to judge by what it holds. */
#pragma once

#include <time.h>

#include "state/sandbox.h"

/* last_run is when the sandbox's latest run began. */
bool moved_contents_match(const char *directory, const struct sandbox *sandbox, time_t last_run);

/* Tells a thread which of the host's paths git ignores, by rules that are at most a second old. */
#pragma once

#include "sync/project.h"

/* Zero it. */
struct ignore_cache {
	struct host_rules *rules;
	int64_t expires;
};

bool ignore_cache_ignores(struct ignore_cache *cache, const struct project *project, const char *path);
void ignore_cache_free(struct ignore_cache *cache);

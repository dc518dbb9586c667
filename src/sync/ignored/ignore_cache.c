#include "sync/ignored/ignore_cache.h"

#include "base/alloc.h"
#include "base/sys/clock.h"
#include "sync/ignored/host_path.h"

bool ignore_cache_ignores(struct ignore_cache *cache, const struct project *project, const char *path)
{
	enum { MILLISECONDS = 1000 };
	if (!cache->rules || cache->expires <= clock_milliseconds()) {
		ignore_cache_free(cache);
		*cache = (struct ignore_cache){ xcalloc(1, sizeof(*cache->rules)),
						clock_milliseconds() + MILLISECONDS };
		host_rules_open(cache->rules, &project->files.workspace, &project->ignoring);
	}
	return host_rules_match(cache->rules, path) && !host_rules_track(cache->rules, path);
}

void ignore_cache_free(struct ignore_cache *cache)
{
	if (cache->rules)
		host_rules_free(cache->rules);
	free(take_ptr(&cache->rules));
}

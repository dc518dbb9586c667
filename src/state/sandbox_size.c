#include "state/sandbox_size.h"

#include <inttypes.h>

#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "state/lock.h"
#include "state/running.h"

/* A symlink, whose target is a number of bytes. */
#define LAYER_SIZE "upper.size"

static bool is_at_rest(const struct sandbox *sandbox)
{
	struct timespec start;
	return !sandbox_holder(sandbox) && !running_since(sandbox, &start);
}

static uint64_t layer_size(const struct sandbox *sandbox)
{
	bool was_at_rest = is_at_rest(sandbox);
	AUTO_FREE char *known = was_at_rest ? link_read(sandbox->dir, LAYER_SIZE) : NULL;
	if (known)
		return strtoull(known, NULL, 10);
	uint64_t bytes = tree_entry_size(sandbox->dir, "upper");
	AUTO_FREE char *text = xasprintf("%" PRIu64, bytes);
	if (was_at_rest && sandbox->format && is_at_rest(sandbox))
		(void)!symlinkat(text, sandbox->dir, LAYER_SIZE);
	return bytes;
}

uint64_t sandbox_size(const struct sandbox *sandbox)
{
	AUTO(strv) names = { 0 };
	uint64_t bytes = 0;
	dir_list(sandbox->dir, &names);
	vec_each(name, &names)
		bytes += streq(*name, "upper") ? layer_size(sandbox) : tree_entry_size(sandbox->dir, *name);
	return bytes;
}

void sandbox_forget_size(const struct sandbox *sandbox)
{
	file_remove(sandbox->dir, LAYER_SIZE);
}

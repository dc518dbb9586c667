#include "base/set.h"

#include <search.h>

void *set_find(const struct set *set, const void *key, comparison_fn_t compare)
{
	void **found = tfind(key, &set->tree, compare);
	return found ? *found : NULL;
}

void set_add(struct set *set, const void *item, comparison_fn_t compare)
{
	if (!tsearch(item, &set->tree, compare))
		abort();
}

void set_remove(struct set *set, const void *key, comparison_fn_t compare)
{
	tdelete(key, &set->tree, compare);
}

void set_free(struct set *set)
{
	tdestroy(set->tree, free);
	set->tree = NULL;
}

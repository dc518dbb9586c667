/* An ordered set of pointers to items that the caller owns. A zeroed one is empty. */
#pragma once

#include <stdlib.h>

struct set {
	void *tree;
};

/* The item that compares equal to key, or NULL. Each call on one set takes the same comparison. */
void *set_find(const struct set *set, const void *key, comparison_fn_t compare);

/* Does nothing if an equal item is there. */
void set_add(struct set *set, const void *item, comparison_fn_t compare);
void set_remove(struct set *set, const void *key, comparison_fn_t compare);

/* Empties the set, and calls free() for each item. */
void set_free(struct set *set);

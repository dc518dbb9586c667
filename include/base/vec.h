/* Growable arrays of any type. A zeroed one is empty; a push invalidates pointers into it. */
#pragma once

#include "base/alloc.h"

#define VEC(type) NAMED_VEC(, type)

/* One that can be passed to a function, as a struct name. */
#define NAMED_VEC(name, type)    \
	struct name {            \
		type *items;     \
		size_t len;      \
		size_t capacity; \
	}

/* Appends a value; the arguments may be a compound literal. */
#define vec_push(vec, ...)                                                                                         \
	do {                                                                                                       \
		(vec)->items = vec_reserve((vec)->items, &(vec)->capacity, (vec)->len + 1, sizeof(*(vec)->items)); \
		(vec)->items[(vec)->len] = (__VA_ARGS__);                                                          \
		(vec)->len++;                                                                                      \
	} while (0)

#define vec_last(vec) (&(vec)->items[(vec)->len - 1])

/* Declares item as a pointer to each element in turn. */
#define vec_each(item, vec) for (__auto_type item = (vec)->items; item && item < (vec)->items + (vec)->len; item++)

#define vec_each_reverse(item, vec)                                      \
	for (__auto_type item = (vec)->len ? vec_last(vec) : NULL; item; \
	     item = item == (vec)->items ? NULL : item - 1)

#define vec_sort(vec, compare)                                                           \
	do {                                                                             \
		if ((vec)->len)                                                          \
			qsort((vec)->items, (vec)->len, sizeof(*(vec)->items), compare); \
	} while (0)

/* Frees the array, after calling release with a pointer to each element. */
#define vec_free(vec, release)             \
	do {                               \
		vec_each(element_, vec)    \
			release(element_); \
		free((vec)->items);        \
	} while (0)

NEVER_NULL void *vec_reserve(void *items, size_t *capacity, size_t wanted, size_t size);

#include "base/vec.h"

void *vec_reserve(void *items, size_t *capacity, size_t wanted, size_t size)
{
	if (wanted <= *capacity)
		return items;
	*capacity = wanted + wanted / 2 + 4;
	return xreallocarray(items, *capacity, size);
}

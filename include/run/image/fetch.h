/* Gets an image: from the cache, or by pulling, copying or building it and then unpacking it there. */
#pragma once

#include "run/image/cache.h"
#include "run/image/source.h"

enum fetch { FETCH_NEVER, FETCH_IF_MISSING, FETCH_ANEW };

/* Returns 1 if it had to be fetched, else 0. With FETCH_NEVER, image->root stays NULL for one that is missing. */
int image_get(const struct state *state, const struct source *source, enum fetch when, struct report *report,
	      struct image *image, struct error *err);

/*
 * The images that --allow-clipboard serves. Each type has a socket inside, and one more lists the types that the
 * clipboard has. A connection is the request, and an empty answer means that there is nothing.
 */
#pragma once

#include <stdbool.h>

#include "base/buf.h"

#define CLIPBOARD_DIR "/run/agentwrap/clipboard"

struct image_type {
	const char *name;
	const char *signature; /* what such a file starts with; '?' stands for any byte */
};

enum { IMAGE_TYPES = 5, TYPE_LIST = IMAGE_TYPES };
extern const struct image_type image_types[IMAGE_TYPES];

/* For an index of the table, or TYPE_LIST. The caller frees it. */
char *image_socket_path(size_t index);

bool image_has_type(const struct buf *image, const struct image_type *type);

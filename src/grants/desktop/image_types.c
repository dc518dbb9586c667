#include "grants/desktop/image_types.h"

#include <string.h>

/* Not SVG, which is text. */
const struct image_type image_types[IMAGE_TYPES] = {
	{ "image/png", "\x89PNG\r\n\x1a\n" },
	{ "image/jpeg", "\xff\xd8\xff" },
	{ "image/gif", "GIF8?a" },
	{ "image/webp", "RIFF????WEBP" },
	{ "image/bmp", "BM" },
};

char *image_socket_path(size_t index)
{
	return xasprintf(CLIPBOARD_DIR "/%s.sock",
			 index == TYPE_LIST ? "types" : strchr(image_types[index].name, '/') + 1);
}

bool image_has_type(const struct buf *image, const struct image_type *type)
{
	for (size_t i = 0; type->signature[i]; i++)
		if (i == image->len || (type->signature[i] != '?' && type->signature[i] != image->data[i]))
			return false;
	return memchr(image->data, '\0', image->len); /* Text may start with the same letters. */
}

#include "base/serialize.h"

#include <string.h>

/* While unpacking: whether that many bytes are left. No length is believed beyond that. */
static bool has(struct serializer *serializer, size_t len)
{
	serializer->failed |= len > serializer->bytes.len - serializer->offset;
	return !serializer->failed;
}

void serialize_bytes(struct serializer *serializer, void *data, size_t len)
{
	if (!serializer->unpacking) {
		buf_add(&serializer->bytes, data, len);
	} else if (has(serializer, len)) {
		memcpy(data, buf_text(&serializer->bytes) + serializer->offset, len);
		serializer->offset += len;
	} else {
		memset(data, 0, len);
	}
}

void serialize_string(struct serializer *serializer, char **text, size_t size)
{
	size_t with_nul = serializer->unpacking || !*text ? 0 : (size ? size : strlen(*text)) + 1;
	serialize_value(serializer, &with_nul);
	if (serializer->unpacking)
		*text = with_nul && has(serializer, with_nul - 1) ? xcalloc(with_nul, 1) : NULL;
	if (*text)
		serialize_bytes(serializer, *text, with_nul - 1);
}

void serialize_strv(struct serializer *serializer, struct strv *list)
{
	size_t len = list->len;
	serialize_value(serializer, &len);
	for (size_t i = 0; i < len && !serializer->failed; i++) {
		char *item = serializer->unpacking ? NULL : list->items[i];
		serialize_string(serializer, &item, 0);
		if (serializer->unpacking && item)
			strv_take(list, item);
	}
}

void *serialize_items(struct serializer *serializer, void *items, size_t *len, size_t size)
{
	serialize_value(serializer, len);
	if (!serializer->unpacking)
		return items;
	*len = has(serializer, *len) ? *len : 0;
	return xcalloc(*len + 1, size);
}

void serializer_free(struct serializer *serializer)
{
	buf_free(&serializer->bytes);
}

#include "base/serialize.h"

#include <string.h>

/* While unpacking: whether that many bytes are left. No length is believed beyond that. */
static bool has(struct codec *codec, size_t len)
{
	codec->failed |= len > codec->bytes.len - codec->offset;
	return !codec->failed;
}

void codec_bytes(struct codec *codec, void *data, size_t len)
{
	if (!codec->unpacking) {
		buf_add(&codec->bytes, data, len);
	} else if (has(codec, len)) {
		memcpy(data, buf_text(&codec->bytes) + codec->offset, len);
		codec->offset += len;
	} else {
		memset(data, 0, len);
	}
}

void codec_string(struct codec *codec, char **text, size_t size)
{
	size_t with_nul = codec->unpacking || !*text ? 0 : (size ? size : strlen(*text)) + 1;
	codec_value(codec, &with_nul);
	if (codec->unpacking)
		*text = with_nul && has(codec, with_nul - 1) ? xcalloc(with_nul, 1) : NULL;
	if (*text)
		codec_bytes(codec, *text, with_nul - 1);
}

void codec_strv(struct codec *codec, struct strv *list)
{
	size_t len = list->len;
	codec_value(codec, &len);
	for (size_t i = 0; i < len && !codec->failed; i++) {
		char *item = codec->unpacking ? NULL : list->items[i];
		codec_string(codec, &item, 0);
		if (codec->unpacking && item)
			strv_take(list, item);
	}
}

void *codec_items(struct codec *codec, void *items, size_t *len, size_t size)
{
	codec_value(codec, len);
	if (!codec->unpacking)
		return items;
	*len = has(codec, *len) ? *len : 0;
	return xcalloc(*len + 1, size);
}

void codec_free(struct codec *codec)
{
	buf_free(&codec->bytes);
}

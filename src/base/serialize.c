#include "base/serialize.h"

#include <errno.h>
#include <stdint.h>

#include "base/sys/fd.h"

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

void serialize_text(struct serializer *serializer, void *pointer_to_string)
{
	serialize_string(serializer, pointer_to_string, 0);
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

int serializer_save(const struct serializer *serializer)
{
	AUTO(buf) file = { 0 };
	buf_add(&file, VERSION, sizeof(VERSION));
	buf_add(&file, serializer->bytes.data, serializer->bytes.len);
	return memory_file(file.data, file.len);
}

int serializer_load(int fd, serialize_fields *fields, void *data, struct error *err)
{
	AUTO(serializer) serializer = { .offset = sizeof(VERSION), .unpacking = true };
	if (read_all(fd, SIZE_MAX, &serializer.bytes) < 0)
		return fail_errno(err, "cannot read the settings of %s", program_invocation_short_name);
	serializer.failed = serializer.bytes.len < sizeof(VERSION) || strcmp(serializer.bytes.data, VERSION) != 0;
	if (!serializer.failed)
		fields(&serializer, data);
	if (serializer.failed || serializer_has_more(&serializer))
		return fail(
			err,
			"%s is of another build than agentwrap; install them together, and start agentwrap again",
			program_invocation_short_name);
	return 0;
}

void serializer_free(struct serializer *serializer)
{
	buf_free(&serializer->bytes);
}

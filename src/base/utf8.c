#include "base/utf8.h"

#include "base/text.h"

static size_t utf8_length(unsigned char lead)
{
	return lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
}

size_t utf8_decode(const char *text, size_t available, uint32_t *code)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	unsigned char lead = (unsigned char)text[0];
	*code = lead;
	if (lead < 0x80)
		return 1;

	size_t len = utf8_length(lead);
	if (lead < 0xc0 || lead > 0xf4 || len > available)
		return 0;
	*code &= 0xffU >> (len + 1);
	for (size_t i = 1; i < len; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (text[i] & 0x3f);
	}
	bool surrogate = *code >= 0xd800 && *code <= 0xdfff;
	return *code < smallest[len] || *code > 0x10ffff || surrogate ? 0 : len;
}

void utf8_repair_bytes(const char *data, size_t len, struct buf *out)
{
	size_t start = 0;
	for (size_t at = 0, size; at < len; at += size) {
		uint32_t code;
		if ((size = utf8_decode(data + at, len - at, &code)))
			continue;
		buf_add(out, data + start, at - start);
		buf_puts(out, "\xef\xbf\xbd");
		start = at + (size = 1);
	}
	buf_add(out, data + start, len - start);
}

char *utf8_repair(const char *text)
{
	struct buf out = { 0 };
	utf8_repair_bytes(text, strlen(text), &out);
	return buf_take(&out);
}

size_t utf8_whole_length(const char *data, size_t len)
{
	for (size_t back = 1; back <= 3 && back <= len; back++) {
		unsigned char byte = (unsigned char)data[len - back];
		if ((byte & 0xc0) != 0x80)
			return byte >= 0xc0 && utf8_length(byte) > back ? len - back : len;
	}
	return len;
}

size_t utf8_mark_length(const char *text)
{
	static const char mark[] = "\xef\xbb\xbf";
	return text_after(text, mark) ? strlen(mark) : 0;
}

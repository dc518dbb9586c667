#include "sync/ignored/index_paths.h"

#include <limits.h>
#include <stdint.h>

#include "base/text.h"

enum { HEADER_SIZE = 12, STAT_SIZE = 40, FLAGS_SIZE = 2, HAS_MORE_FLAGS = 0x40, ALIGNMENT = 8 };

struct reader {
	const char *data;
	size_t len; /* without the checksum */
	size_t at;  /* may be past len */
};

static bool has_left(const struct reader *reader, size_t size)
{
	return reader->at <= reader->len && reader->len - reader->at >= size;
}

/* Reads a big-endian number, or 0 past the end. */
static uint32_t read_number(struct reader *reader, size_t size)
{
	uint32_t number = 0;
	for (size_t i = 0; i < size && has_left(reader, size); i++)
		number = number << CHAR_BIT | (unsigned char)reader->data[reader->at + i];
	reader->at += size;
	return number;
}

static const char *read_text(struct reader *reader)
{
	const char *text = has_left(reader, 1) ? reader->data + reader->at : NULL;
	const char *end = text ? memchr(text, '\0', reader->len - reader->at) : NULL;
	if (end)
		reader->at += (size_t)(end - text) + 1;
	return end ? text : NULL;
}

/* Version 4 says how much to drop from the end of the path before, and what to add. */
static bool read_compressed(struct reader *reader, struct buf *path)
{
	enum { HAS_MORE = 0x80, BITS = 7 };
	uint32_t byte = read_number(reader, 1);
	size_t dropped = byte & (HAS_MORE - 1);
	while ((byte & HAS_MORE) && dropped <= path->len) {
		byte = read_number(reader, 1);
		dropped = (dropped + 1) << BITS | (byte & (HAS_MORE - 1));
	}
	const char *added = dropped <= path->len ? read_text(reader) : NULL;
	if (!added)
		return false;
	buf_truncate(path, path->len - dropped);
	buf_puts(path, added);
	return path->len < PATH_MAX;
}

static bool read_entries(struct index_paths *paths, struct reader *reader, bool is_compressed, size_t hash_size)
{
	AUTO(buf) path = { 0 };
	for (uint32_t left = read_number(reader, sizeof(left)); left; left--) {
		size_t start = reader->at;
		reader->at += STAT_SIZE + hash_size;
		if (read_number(reader, FLAGS_SIZE) >> CHAR_BIT & HAS_MORE_FLAGS)
			reader->at += FLAGS_SIZE;
		vec_push(&paths->offsets, is_compressed ? paths->text.len : reader->at);
		if (is_compressed ? !read_compressed(reader, &path) || paths->text.len > INDEX_SIZE_LIMIT
				  : !read_text(reader))
			return false;
		if (is_compressed)
			buf_add(&paths->text, buf_text(&path), path.len + 1);
		else
			reader->at += (start - reader->at) % ALIGNMENT;
	}
	return true;
}

/* Each extension is four letters, a size and that many bytes. */
static char *find_shared(struct reader *reader, size_t hash_size)
{
	enum { NAME_SIZE = 4 };
	while (has_left(reader, NAME_SIZE)) {
		bool is_link = memcmp(reader->data + reader->at, "link", NAME_SIZE) == 0;
		reader->at += NAME_SIZE;
		uint32_t size = read_number(reader, sizeof(size));
		if (is_link && has_left(reader, hash_size)) {
			AUTO(buf) name = { 0 };
			buf_puts(&name, "sharedindex.");
			for (size_t i = 0; i < hash_size; i++)
				buf_printf(&name, "%02x", read_number(reader, 1));
			return buf_take(&name);
		}
		if (!has_left(reader, size))
			break;
		reader->at += size;
	}
	return NULL;
}

bool index_paths_parse(struct index_paths *paths, struct buf *index, size_t hash_size)
{
	AUTO(buf) whole = *index;
	*index = (struct buf){ 0 };
	if (whole.len < HEADER_SIZE + hash_size || !text_after(whole.data, INDEX_SIGNATURE))
		return false;
	struct reader reader = { whole.data, whole.len - hash_size, strlen(INDEX_SIGNATURE) };
	uint32_t version = read_number(&reader, sizeof(version));
	if (version < 2 || version > 4 || !read_entries(paths, &reader, version == 4, hash_size)) {
		index_paths_free(paths);
		return false;
	}
	paths->shared = find_shared(&reader, hash_size);
	if (version < 4) {
		paths->text = whole;
		take_ptr(&whole.data);
	}
	return true;
}

static const char *path_at(const struct index_paths *paths, size_t index)
{
	return index < paths->offsets.len ? paths->text.data + paths->offsets.items[index] : "";
}

/* How many paths are less than text. */
static size_t rank(const struct index_paths *paths, const char *text)
{
	size_t low = 0;
	for (size_t high = paths->offsets.len; low < high;) {
		size_t middle = low + (high - low) / 2;
		if (strcmp(path_at(paths, middle), text) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

bool index_paths_cover(const struct index_paths *paths, const char *path)
{
	AUTO_FREE char *below = xasprintf("%s/", path);
	size_t own = rank(paths, path);
	const char *before = own ? path_at(paths, own - 1) : "";
	return streq(path_at(paths, own), path) || text_after(path_at(paths, rank(paths, below)), below) ||
	       (text_ends_with(before, "/") && text_after(path, before));
}

void index_paths_free(struct index_paths *paths)
{
	buf_free(&paths->text);
	free(paths->offsets.items);
	free(paths->shared);
	*paths = (struct index_paths){ 0 };
}

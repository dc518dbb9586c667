#include "sync/ignored/index_paths.h"

#include <limits.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

enum {
	HEADER_SIZE = 12,
	STAT_SIZE = 40,
	FLAGS_SIZE = 2,
	HAS_MORE_FLAGS = 0x40,
	ALIGNMENT = 8,
	WINDOW_SIZE = 16384
};

/* Most of an index is not paths, and memory for all of it takes longer to get than the file takes to read. */
struct reader {
	int file;
	size_t len; /* without the checksum */
	size_t at;  /* may be past len; it never goes back */
	size_t window_start;
	size_t window_end;
	char window[WINDOW_SIZE];
};

/* Returns the bytes from here on, with at least this many in the window; NULL if there are fewer. */
static const char *peek(struct reader *reader, size_t size)
{
	if (reader->at + size > reader->window_end && reader->at < reader->len) {
		ssize_t got = pread(reader->file, reader->window,
				    MIN(sizeof(reader->window), reader->len - reader->at), (off_t)reader->at);
		reader->window_start = reader->at;
		reader->window_end = reader->at + (size_t)MAX(got, 0);
	}
	return reader->at + size > reader->window_end ? NULL : reader->window + (reader->at - reader->window_start);
}

/* Reads a big-endian number, or 0 past the end. */
static uint32_t read_number(struct reader *reader, size_t size)
{
	const char *bytes = peek(reader, size);
	uint32_t number = 0;
	for (size_t i = 0; bytes && i < size; i++)
		number = number << CHAR_BIT | (unsigned char)bytes[i];
	reader->at += size;
	return number;
}

/* Adds a string to out, with its NUL. */
static bool read_text(struct reader *reader, struct buf *out)
{
	for (const char *text; (text = peek(reader, 1));) {
		size_t left = reader->window_end - reader->at;
		const char *end = memchr(text, '\0', left);
		size_t len = end ? (size_t)(end - text) + 1 : left;
		buf_add(out, text, len);
		reader->at += len;
		if (end)
			return true;
	}
	return false;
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
	if (dropped > path->len)
		return false;
	buf_truncate(path, path->len - dropped);
	if (!read_text(reader, path))
		return false;
	buf_truncate(path, path->len - 1);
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
		vec_push(&paths->offsets, (uint32_t)paths->text.len);
		if (is_compressed ? !read_compressed(reader, &path) || paths->text.len > INDEX_SIZE_LIMIT
				  : !read_text(reader, &paths->text))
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
	for (const char *kind; (kind = peek(reader, NAME_SIZE));) {
		bool is_link = memcmp(kind, "link", NAME_SIZE) == 0;
		reader->at += NAME_SIZE;
		uint32_t size = read_number(reader, sizeof(size));
		if (is_link && peek(reader, hash_size)) {
			AUTO(buf) name = { 0 };
			buf_puts(&name, "sharedindex.");
			for (size_t i = 0; i < hash_size; i++)
				buf_printf(&name, "%02x", read_number(reader, 1));
			return buf_take(&name);
		}
		if (size > reader->len)
			break;
		reader->at += size;
	}
	return NULL;
}

bool index_paths_read(struct index_paths *paths, int index, size_t limit, size_t hash_size)
{
	static const char signature[] = "DIRC";
	struct stat status;
	if (fstat(index, &status) < 0 || (uint64_t)status.st_size > MIN(limit, INDEX_SIZE_LIMIT) ||
	    (size_t)status.st_size < HEADER_SIZE + hash_size)
		return false;
	struct reader reader = { index, (size_t)status.st_size - hash_size };
	const char *header = peek(&reader, HEADER_SIZE);
	if (!header || memcmp(header, signature, strlen(signature)) != 0)
		return false;
	reader.at = strlen(signature);
	uint32_t version = read_number(&reader, sizeof(version));
	if (version < 2 || version > 4 || !read_entries(paths, &reader, version == 4, hash_size)) {
		index_paths_free(paths);
		return false;
	}
	paths->shared = find_shared(&reader, hash_size);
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

/* Compares, digests and loads what one directory entry holds. Failure is -1 with errno set. */
#pragma once

#include "base/buf.h"
#include "base/path.h"
#include "base/sys/tree.h"
#include "sync/files/stat_data.h"

/* The largest file that is held in memory, to be merged or shown line by line. */
enum { TEXT_SIZE_LIMIT = 8 << 20 };

struct dir_entry {
	int dir;
	const char *name;
	mode_t mode;
};

/* The entry at a path below the cursor's root. It is valid until the cursor moves. */
static inline struct dir_entry content_entry(struct cursor *cursor, const char *path, mode_t mode)
{
	return (struct dir_entry){ cursor_parent(cursor, path, false), path_name(path), mode };
}

/* Returns 1 if two entries of one type hold the same bytes or the same link target, else 0. */
int content_same(struct dir_entry a, struct dir_entry b);

/* Reads an open file. An fstat() after this call shows whether the file changed during it. */
int content_read(int file, struct buf *out);

/* Reads a file's bytes or a link's target, and nothing for other types. Fails with EFBIG past TEXT_SIZE_LIMIT. */
int content_load(struct dir_entry entry, struct buf *out);
bool content_is_text(const struct buf *content);

/* SHA-256 in hex; empty when there is none. */
struct digest {
	char hex[65];
};

struct digest content_digest(const struct buf *content);
int content_digest_entry(struct dir_entry entry, struct digest *digest);

/* Reads blobs as they are stored, so that no attribute, filter or driver has a say; and works out their ids. */
#pragma once

#include <stdint.h>

#include "sync/git/command.h"

/* In hex, of either hash; empty where there is no object. */
struct object_id {
	char hex[65];
};

/* The id that text begins with. */
struct object_id object_id_at(const char *text);

struct blob {
	int64_t size;
	bool is_loaded; /* not if it is over TEXT_SIZE_LIMIT, or a partial clone lacks it */
	struct buf bytes;
};

void blob_free(struct blob *blob);

/* Hands out blobs in the order of their requests. It starts one git for many, and holds few at a time. */
struct blob_reader {
	const struct git *git;
	struct buf requests;
	struct strv answers; /* "ID TYPE SIZE" for each request */
	size_t next;
	struct buf batch;
	size_t offset;
};

/* Every request must come before the first read. */
void blob_reader_request(struct blob_reader *reader, const char *id);
int blob_reader_next(struct blob_reader *reader, struct blob *blob, struct error *err);
void blob_reader_free(struct blob_reader *reader);

/* Both use the hash by which the id like was made. The second returns no id if the file cannot be read. */
struct object_id blob_id(const char *like, const struct buf *bytes);
struct object_id blob_id_of_file(const char *like, int file);

/* The id of the pointer that Git LFS commits in place of a file with this SHA-256 and size. */
struct object_id blob_id_of_pointer(const char *like, const char *hash, int64_t size);
/* The SHA-256 of a file's bytes, as Git LFS names them; no id if the file cannot be read. */
struct object_id blob_lfs_hash(int file);

#include "sync/git/blobs.h"

#include <inttypes.h>
#include <sha1.h>
#include <sha2.h>
#include <stdio.h>

#include "base/text.h"
#include "sync/files/content.h"

enum { BATCH_SIZE = 32 << 20 };

struct object_id object_id_at(const char *text)
{
	struct object_id id;
	snprintf(id.hex, sizeof(id.hex), "%.*s", (int)strspn(text, "0123456789abcdef"), text);
	return id;
}

void blob_free(struct blob *blob)
{
	buf_free(&blob->bytes);
	*blob = (struct blob){ 0 };
}

void blob_reader_request(struct blob_reader *reader, const char *id)
{
	buf_printf(&reader->requests, "%s\n", id);
}

static struct blob described_by(const char *answer)
{
	const char *size = text_after(strchrnul(answer, ' '), " blob ");
	struct blob blob = { .size = size ? strtoll(size, NULL, 10) : 0 };
	blob.is_loaded = size && blob.size <= TEXT_SIZE_LIMIT;
	return blob;
}

static int read_batch(struct blob_reader *reader, struct error *err)
{
	AUTO(buf) ids = { 0 };
	int64_t total = 0;
	for (size_t i = reader->next; i < reader->answers.len && total < BATCH_SIZE; i++) {
		struct blob blob = described_by(reader->answers.items[i]);
		if (!blob.is_loaded)
			continue;
		buf_printf(&ids, "%s\n", object_id_at(reader->answers.items[i]).hex);
		total += blob.size;
	}
	reader->offset = 0;
	return git_run(reader->git, ARGV("cat-file", "--buffer", "--batch"), &ids, &reader->batch, err);
}

int blob_reader_next(struct blob_reader *reader, struct blob *blob, struct error *err)
{
	if (!reader->answers.len && git_describe_objects(reader->git, &reader->requests, &reader->answers, err) < 0)
		return -1;
	if (reader->next >= reader->answers.len)
		return fail(err, "git cat-file left out an object");
	const char *answer = reader->answers.items[reader->next];
	blob_free(blob);
	*blob = described_by(answer);
	if (blob->is_loaded && reader->offset >= reader->batch.len && read_batch(reader, err) < 0)
		return -1;
	reader->next++;
	if (!blob->is_loaded)
		return 0;

	/* The same answer comes again, and then the bytes; a newline follows each. */
	size_t start = reader->offset + strlen(answer) + 1;
	size_t end = start + (size_t)blob->size + 1;
	if (end > reader->batch.len || !text_after(reader->batch.data + reader->offset, answer))
		return fail(err, "git cat-file gave output of an unknown form; try another version of git");
	buf_add(&blob->bytes, reader->batch.data + start, (size_t)blob->size);
	reader->offset = end;
	return 0;
}

void blob_reader_free(struct blob_reader *reader)
{
	buf_free(&reader->requests);
	strv_free(&reader->answers);
	buf_free(&reader->batch);
}

struct hash {
	bool is_sha1;
	SHA1_CTX sha1;
	SHA2_CTX sha256;
};

static void hash_add(struct hash *hash, const void *data, size_t len)
{
	if (hash->is_sha1)
		SHA1Update(&hash->sha1, data, len);
	else
		SHA256Update(&hash->sha256, data, len);
}

static void hash_begin_blob(struct hash *hash, const char *like, int64_t size)
{
	AUTO_FREE char *header = xasprintf("blob %" PRId64, size);
	hash->is_sha1 = strlen(like) == SHA1_DIGEST_STRING_LENGTH - 1;
	SHA1Init(&hash->sha1);
	SHA256Init(&hash->sha256);
	hash_add(hash, header, strlen(header) + 1);
}

static struct object_id hash_end(struct hash *hash)
{
	struct object_id id;
	if (hash->is_sha1)
		SHA1End(&hash->sha1, id.hex);
	else
		SHA256End(&hash->sha256, id.hex);
	return id;
}

static struct object_id hash_end_with_file(struct hash *hash, int file)
{
	char block[1 << 16];
	ssize_t got;
	for (off_t at = 0; (got = pread(file, block, sizeof(block), at)) > 0; at += got)
		hash_add(hash, block, (size_t)got);
	return got < 0 ? (struct object_id){ 0 } : hash_end(hash);
}

struct object_id blob_id(const char *like, const struct buf *bytes)
{
	struct hash hash;
	hash_begin_blob(&hash, like, (int64_t)bytes->len);
	hash_add(&hash, buf_text(bytes), bytes->len);
	return hash_end(&hash);
}

struct object_id blob_id_of_file(const char *like, int file)
{
	struct hash hash;
	struct stat status;
	if (fstat(file, &status) < 0)
		return (struct object_id){ 0 };
	hash_begin_blob(&hash, like, status.st_size);
	return hash_end_with_file(&hash, file);
}

struct object_id blob_id_of_pointer(const char *like, const char *hash, int64_t size)
{
	AUTO(buf) pointer = { 0 };
	buf_printf(&pointer, "version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize %" PRId64 "\n", hash,
		   size);
	return blob_id(like, &pointer);
}

struct object_id blob_lfs_hash(int file)
{
	struct hash hash = { 0 };
	SHA256Init(&hash.sha256);
	return hash_end_with_file(&hash, file);
}

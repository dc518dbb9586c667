#include "sync/reviewed/digests.h"

#include <errno.h>
#include <linux/magic.h>
#include <sha2.h>
#include <sys/param.h>
#include <sys/vfs.h>

#include "base/sys/file.h"
#include "state/reviews.h"
#include "state/running.h"

enum { BLOCK_SIZE = 64 << 10 };

/* Blocks of zeros are left out, so that a hole costs nothing and still equals the zeros that it stands for. */
static void add_block(SHA2_CTX *sum, int64_t offset, const char *data, size_t len)
{
	uint64_t place = htobe64((uint64_t)offset);
	if (!*data && memcmp(data, data + 1, len - 1) == 0)
		return;
	SHA256Update(sum, (const uint8_t *)&place, sizeof(place));
	SHA256Update(sum, (const uint8_t *)data, len);
}

static void begin(SHA2_CTX *sum, int64_t size)
{
	uint64_t length = htobe64((uint64_t)size);
	SHA256Init(sum);
	SHA256Update(sum, (const uint8_t *)&length, sizeof(length));
}

static struct digest digest_bytes(const struct buf *bytes)
{
	struct digest digest;
	SHA2_CTX sum;
	begin(&sum, (int64_t)bytes->len);
	for (size_t at = 0; at < bytes->len; at += BLOCK_SIZE)
		add_block(&sum, (int64_t)at, bytes->data + at, MIN(bytes->len - at, BLOCK_SIZE));
	SHA256End(&sum, digest.hex);
	return digest;
}

/* The start of the first block from offset on that is no hole. */
static int64_t skip_holes(int file, int64_t offset, int64_t size)
{
	off_t data = offset < size ? lseek(file, offset, SEEK_DATA) : offset;
	return data >= 0 ? data - data % BLOCK_SIZE : errno == ENXIO ? size : offset;
}

static struct digest digest_file(struct dir_entry entry, int64_t size)
{
	struct digest digest = { "" };
	char block[BLOCK_SIZE];
	SHA2_CTX sum;
	AUTO_FD int file = file_open_regular(entry.dir, entry.name);
	if (file < 0)
		return digest;
	begin(&sum, size);
	for (int64_t at = 0; at < size; at = skip_holes(file, at + BLOCK_SIZE, size)) {
		size_t len = (size_t)MIN(size - at, BLOCK_SIZE);
		if (TEMP_FAILURE_RETRY(pread(file, block, len, at)) != (ssize_t)len)
			return digest;
		add_block(&sum, at, block, len);
	}
	SHA256End(&sum, digest.hex);
	return digest;
}

bool digests_entry_is_as_scanned(struct dir_entry entry, const struct stat_data *scanned)
{
	struct stat status;
	file_status(entry.dir, entry.name, &status);
	return status.st_ino == scanned->inode &&
	       (!scanned->ctime || nanoseconds(status.st_ctim) == scanned->ctime);
}

static struct digest digest_entry(struct dir_entry entry, const struct stat_data *scanned)
{
	struct digest digest = { "" };
	AUTO(buf) target = { 0 };
	if (S_ISREG(entry.mode))
		digest = digest_file(entry, scanned->size);
	else if (content_load(entry, &target) == 0)
		digest = digest_bytes(&target);
	return digests_entry_is_as_scanned(entry, scanned) ? digest : (struct digest){ "" };
}

struct digests digests_of(const struct project *project)
{
	const struct sandbox *sandbox = &project->files.sandbox;
	struct statfs disk = { .f_type = TMPFS_MAGIC };
	struct timespec now;
	struct timespec start;
	fstatfs(sandbox->dir, &disk);
	clock_gettime(CLOCK_REALTIME_COARSE, &now);
	return (struct digests){ .project = project,
				 .stamps_every_write = disk.f_type != TMPFS_MAGIC && disk.f_type != RAMFS_MAGIC,
				 .now = nanoseconds(now),
				 .last_writer = nanoseconds(running_since(sandbox, &start) ? start : now),
				 .cursors = { CURSOR(-1), CURSOR(-1) } };
}

static const struct stat_data *stat_of(const struct change *change, enum change_side side)
{
	return side == SIDE_HOST ? &change->host : &change->ours;
}

/*
 * A sandbox cannot set a ctime, but it can write without moving one: within a tick of the clock, or through a
 * mapping that it has written to before. On tmpfs even the first write through a mapping need not move it.
 */
bool digests_can_trust_stat(const struct digests *digests, const struct change *change, enum change_side side)
{
	if (side == SIDE_HOST)
		return !changed_since(change->host.ctime, digests->now - 1);
	return digests->stamps_every_write && !change->content && change->ours.ctime &&
	       !changed_since(change->ours.ctime, digests->last_writer - 1);
}

static struct known_digest key_of(const struct change *change, enum change_side side)
{
	const struct stat_data *stat = stat_of(change, side);
	return (struct known_digest){ { side, stat->inode, stat->size, stat->mtime, stat->ctime } };
}

static int compare_stamps(const void *a, const void *b)
{
	const struct known_digest *first = a;
	const struct known_digest *second = b;
	return memcmp(first->stamp, second->stamp, sizeof(first->stamp));
}

static const struct known_digest *find_stored(struct digests *digests, const struct change *change,
					      enum change_side side)
{
	struct known_digest key = key_of(change, side);
	if (!digests->loaded)
		reviews_read(&digests->project->files.sandbox, REVIEW_DIGESTS, &digests->stored);
	digests->loaded = true;
	size_t count = digests->stored.len / sizeof(key);
	return count ? bsearch(&key, digests->stored.data, count, sizeof(key), compare_stamps) : NULL;
}

static struct digest recall(struct digests *digests, const struct change *change, enum change_side side)
{
	struct digest digest = { "" };
	if (side == SIDE_OURS && change->content)
		return digest_bytes(change->content);
	const struct known_digest *known =
		has_contents(stat_of(change, side)->mode) ? find_stored(digests, change, side) : NULL;
	if (known)
		memcpy(digest.hex, known->hex, sizeof(known->hex));
	return strspn(digest.hex, "0123456789abcdef") == sizeof(known->hex) ? digest : (struct digest){ "" };
}

struct digest digests_peek(struct digests *digests, const struct change *change)
{
	return recall(digests, change, SIDE_OURS);
}

static void move_cursors(struct digests *digests, const struct pending *layer)
{
	cursor_free(&digests->cursors[SIDE_OURS]);
	cursor_free(&digests->cursors[SIDE_HOST]);
	digests->cursors[SIDE_OURS] = (struct cursor)CURSOR(layer->workspace.upper);
	digests->cursors[SIDE_HOST] = (struct cursor)CURSOR(layer->workspace.project);
	digests->layer = layer;
}

struct digest digests_get(struct digests *digests, const struct pending *layer, const struct change *change,
			  enum change_side side)
{
	enum { MOST_SMALL_FILES = 100000 };
	const struct stat_data *stat = stat_of(change, side);
	struct digest digest = recall(digests, change, side);
	if (*digest.hex || !has_contents(stat->mode))
		return digest;
	if (layer != digests->layer)
		move_cursors(digests, layer);
	digest = digest_entry(content_entry(&digests->cursors[side], change->path, stat->mode), stat);

	bool has_room = digests->stored.len / sizeof(struct known_digest) + digests->fresh.len < MOST_SMALL_FILES;
	if (*digest.hex && digests_can_trust_stat(digests, change, side) && (has_room || stat->size > BLOCK_SIZE)) {
		vec_push(&digests->fresh, key_of(change, side));
		memcpy(vec_last(&digests->fresh)->hex, digest.hex, sizeof(digest.hex) - 1);
	}
	return digest;
}

/* Of the stored ones, only those are kept whose files are still there. */
static void save(struct digests *digests)
{
	project_each_layer(layer, digests->project)
		vec_each(change, &layer->changes)
			for (enum change_side side = SIDE_OURS; side <= SIDE_HOST; side++) {
				const struct known_digest *known = find_stored(digests, change, side);
				if (known)
					vec_push(&digests->fresh, *known);
			}
	vec_sort(&digests->fresh, compare_stamps);
	reviews_write(&digests->project->files.sandbox, REVIEW_DIGESTS, digests->fresh.items,
		      digests->fresh.len * sizeof(struct known_digest));
}

void digests_free(struct digests *digests)
{
	if (digests->fresh.len && !digests->project->policy->dry_run)
		save(digests);
	cursor_free(&digests->cursors[SIDE_OURS]);
	cursor_free(&digests->cursors[SIDE_HOST]);
	buf_free(&digests->stored);
	free(digests->fresh.items);
}

#include "sync/files/content.h"

#include <errno.h>
#include <sha2.h>
#include <time.h>

#include "base/sys/file.h"
#include "base/text.h"

int64_t nanoseconds(struct timespec time)
{
	/* A sandbox can set any time at all; one that wraps is only compared for equality. */
	return (int64_t)((uint64_t)time.tv_sec * 1000000000U + (uint64_t)time.tv_nsec);
}

int64_t statx_nanoseconds(struct statx_timestamp time)
{
	return nanoseconds((struct timespec){ time.tv_sec, time.tv_nsec });
}

struct timespec timespec_of(int64_t time)
{
	enum { SECOND = 1000000000 };
	int64_t fraction = (time % SECOND + SECOND) % SECOND;
	return (struct timespec){ (time_t)(time / SECOND - (time % SECOND < 0)), (long)fraction };
}

struct stat_data stat_data_of(const struct stat *status)
{
	return (struct stat_data){ status->st_ino, status->st_size, nanoseconds(status->st_mtim),
				   nanoseconds(status->st_ctim), status->st_mode };
}

bool stat_data_matches(const struct stat_data *a, const struct stat_data *b)
{
	if (!a->mode || S_ISDIR(a->mode))
		return same_type(a->mode, b->mode);
	return a->mode == b->mode && a->inode == b->inode && a->size == b->size && a->mtime == b->mtime;
}

bool stat_data_is_unchanged(const struct stat_data *a, const struct stat_data *b)
{
	return stat_data_matches(a, b) && a->ctime == b->ctime;
}

bool changed_since(int64_t ctime, int64_t start)
{
	/* A file system that keeps whole seconds, or pairs of them, rounds down. */
	enum { SECOND = 1000000000 };
	return ctime % SECOND ? ctime > start : ctime + 2 * (int64_t)SECOND > start;
}

bool stat_data_may_have_moved(const struct stat_data *directory, const struct stat_data *parent, int64_t start)
{
	return changed_since(directory->ctime, start) && changed_since(parent->ctime, start);
}

int64_t stamp_age(int64_t time)
{
	struct timespec now;
	clock_gettime(CLOCK_REALTIME, &now);
	return nanoseconds(now) / 1000000 - time / 1000000;
}

int stat_data_matches_entry(const struct stat_data *expected, int dir, const char *name)
{
	struct stat status;
	if (file_status(dir, name, &status) < 0)
		return -1;
	struct stat_data found = stat_data_of(&status);
	return stat_data_matches(expected, &found);
}

int content_same(struct dir_entry a, struct dir_entry b)
{
	if (S_ISLNK(a.mode)) {
		AUTO_FREE char *first = link_read(a.dir, a.name);
		AUTO_FREE char *second = first ? link_read(b.dir, b.name) : NULL;
		return second ? streq(first, second) : -1;
	}
	if (!S_ISREG(a.mode))
		return 1;
	AUTO_FD int first = file_open_regular(a.dir, a.name);
	AUTO_FD int second = first < 0 ? -1 : file_open_regular(b.dir, b.name);
	return second < 0 ? -1 : file_same_data(first, second);
}

int content_read(int file, struct buf *out)
{
	if (lseek(file, 0, SEEK_SET) < 0 || read_all(file, TEXT_SIZE_LIMIT, out) < 0)
		return -1;
	file_await_truncation(file);
	return 0;
}

int content_load(struct dir_entry entry, struct buf *out)
{
	if (S_ISLNK(entry.mode)) {
		AUTO_FREE char *target = link_read(entry.dir, entry.name);
		if (target)
			buf_puts(out, target);
		return target ? 0 : -1;
	}
	if (!S_ISREG(entry.mode))
		return 0;
	AUTO_FD int file = file_open_regular(entry.dir, entry.name);
	return file < 0 ? -1 : content_read(file, out);
}

bool content_is_text(const struct buf *content)
{
	return strlen(buf_text(content)) == content->len;
}

struct digest content_digest(const struct buf *content)
{
	struct digest digest;
	SHA256Data((const uint8_t *)buf_text(content), content->len, digest.hex);
	return digest;
}

int content_digest_entry(struct dir_entry entry, struct digest *digest)
{
	AUTO(buf) content = { 0 };
	if (content_load(entry, &content) < 0)
		return -1;
	*digest = content_digest(&content);
	return 0;
}

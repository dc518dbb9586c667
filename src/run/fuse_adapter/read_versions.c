#include "run/fuse_adapter/read_versions.h"

#include <errno.h>

#include "base/path.h"
#include "base/set.h"
#include "base/sys/clock.h"
#include "base/text.h"

/* What an agent reads is kept, and what a search reads is mostly not. */
enum { KEPT_PER_SECOND = 32, KEPT_FILES = 256, KEPT_FILE_SIZE = 512 << 10, KEPT_TOTAL_SIZE = 4 << 20 };

struct kept {
	struct read_file *owner;
	struct buf content;
};

struct copy_of {
	ino_t inode;
	struct read_file *read;
};

static struct {
	struct set files;
	struct set copies;
	struct kept ring[KEPT_FILES];
	size_t oldest;
	size_t next;
	size_t total;
	int64_t second;
	unsigned kept_this_second;
} reads;

struct read_file *reads_find(const char *path)
{
	return set_find(&reads.files, &path, compare_strings);
}

static int by_inode(const void *left, const void *right)
{
	const struct copy_of *a = left;
	const struct copy_of *b = right;
	return (a->inode > b->inode) - (a->inode < b->inode);
}

struct read_file *reads_find_outdated(ino_t copy)
{
	const struct copy_of *found = set_find(&reads.copies, &(struct copy_of){ copy }, by_inode);
	return found && found->read->newer == copy ? found->read : NULL;
}

bool version_is(const struct version *version, const struct stat *status)
{
	struct stat_data is = stat_data_of(status);
	return stat_data_is_unchanged(&version->was, &is);
}

int version_load(int file, const struct stat *status, struct buf *content)
{
	struct stat after;
	if (content_read(file, content) < 0 || fstat(file, &after) < 0)
		return -1;
	errno = ESTALE;
	return version_is(&(struct version){ stat_data_of(status) }, &after) ? 0 : -1;
}

static void drop_oldest(void)
{
	struct kept *kept = &reads.ring[reads.oldest++ % KEPT_FILES];
	if (kept->owner->last.content == &kept->content)
		kept->owner->last.content = NULL;
	if (kept->owner->earlier.content == &kept->content)
		kept->owner->earlier.content = NULL;
	reads.total -= kept->content.len;
	buf_free(&kept->content);
}

static bool is_worth_keeping(const char *path, const struct stat *status)
{
	if (status->st_size > KEPT_FILE_SIZE || path_within(path, ".git"))
		return false;
	if (changed_since(nanoseconds(status->st_ctim), adapter.bases.start))
		return true;
	int64_t second = clock_milliseconds() / 1000;
	if (second != reads.second)
		reads.kept_this_second = 0;
	reads.second = second;
	return reads.kept_this_second++ < KEPT_PER_SECOND;
}

static void keep(struct read_file *read, int file, const struct stat *status)
{
	AUTO(buf) content = { 0 };
	if (version_load(file, status, &content) < 0 || !content_is_text(&content))
		return;
	while (reads.next - reads.oldest == KEPT_FILES || reads.total + content.len > KEPT_TOTAL_SIZE)
		drop_oldest();
	struct kept *kept = &reads.ring[reads.next++ % KEPT_FILES];
	buf_add(&kept->content, buf_text(&content), content.len);
	kept->owner = read;
	reads.total += content.len;
	read->last.content = &kept->content;
}

static bool has_same_content(const struct version *version, int file, const struct stat *status)
{
	AUTO(buf) content = { 0 };
	return version->content && version->was.size == status->st_size && version->was.mode == status->st_mode &&
	       version_load(file, status, &content) == 0 && content.len == version->content->len &&
	       streq(buf_text(&content), buf_text(version->content));
}

void reads_note_open(const char *path, int file, const struct stat *status)
{
	if (!adapter.bases.start)
		return;
	struct read_file *read = reads_find(path);
	if (!read) {
		size_t size = strlen(path) + 1;
		read = xcalloc(1, sizeof(*read) + size);
		read->path = memcpy(read + 1, path, size);
		set_add(&reads.files, read, compare_strings);
	}
	if (version_is(&read->last, status) || has_same_content(&read->last, file, status))
		read->last.was = stat_data_of(status);
	else
		*read = (struct read_file){ read->path, { stat_data_of(status) }, read->last };
	read->reader = adapter.caller;
	if (!read->last.content && is_worth_keeping(path, status))
		keep(read, file, status);
}

/* A file that the host has only replaced or linked has a new ctime, and holds what it held. */
void reads_note_close(const char *path, const struct stat *status)
{
	struct read_file *read = reads_find(path);
	struct stat_data is = stat_data_of(status);
	if (read && read->last.was.inode == is.inode && !stat_data_matches(&read->last.was, &is))
		read->last = (struct version){ 0 };
}

void reads_note_newer(struct read_file *read, ino_t copy)
{
	struct copy_of *found = set_find(&reads.copies, &(struct copy_of){ copy }, by_inode);
	if (!found) {
		found = xcalloc(1, sizeof(*found));
		found->inode = copy;
		set_add(&reads.copies, found, by_inode);
	}
	found->read = read;
	read->newer = copy;
}

void reads_note_open_copy(const char *path, ino_t copy)
{
	struct read_file *read = reads_find_outdated(copy);
	if (read)
		*read = (struct read_file){ read->path, .earlier = read->last };
	else
		read = reads_find(path);
	if (read)
		read->reader = adapter.caller;
}

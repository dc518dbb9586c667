#include "adapter/bases.h"

#include <errno.h>

#include "base/path.h"
#include "base/text.h"
#include "sys/clock.h"
#include "sys/file.h"
#include "sys/tree.h"

enum {
	/* What an agent reads is kept for a merge, and what a search reads is mostly not. */
	KEPT_PER_SECOND = 32,
	KEPT_FILES = 256,
	KEPT_FILE_SIZE = 512 << 10,
	KEPT_TOTAL_SIZE = 4 << 20,

	/* A host's save that is this young may not have been meant by whoever overwrites the file unread. */
	RACE_MILLISECONDS = 1000,
};

/* The version of a file that the sandbox read last. */
struct version {
	const char *path;
	struct identity was; /* a mode of 0: it is not known */
	struct buf *content; /* optional */
};

static struct {
	struct set versions;
	struct {
		struct version *owner;
		struct buf content;
	} kept[KEPT_FILES]; /* a ring */
	size_t oldest;
	size_t next;
	size_t total;
	int64_t second;
	unsigned kept_this_second;
} reads;

static int by_path(const void *a, const void *b)
{
	return strcmp(((const struct version *)a)->path, ((const struct version *)b)->path);
}

static struct version *last_read(const char *path)
{
	return set_find(&reads.versions, &(struct version){ path }, by_path);
}

static bool is_version(const struct version *version, const struct stat *status)
{
	struct identity is = identity_of(status);
	return identity_is_unchanged(&version->was, &is);
}

/* Fails with ESTALE unless the file is that version from the first byte to the last. */
static int load(int file, const struct stat *status, struct buf *content)
{
	struct stat after;
	if (read_all(file, TEXT_SIZE_LIMIT, content) < 0 || fstat(file, &after) < 0)
		return -1;
	errno = ESTALE;
	return is_version(&(struct version){ .was = identity_of(status) }, &after) ? 0 : -1;
}

static void drop_oldest(void)
{
	__auto_type slot = &reads.kept[reads.oldest++ % KEPT_FILES];
	if (slot->owner->content == &slot->content)
		slot->owner->content = NULL;
	reads.total -= slot->content.len;
	buf_free(&slot->content);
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

static void keep(struct version *version, int file, const struct stat *status)
{
	AUTO(buf) content = { 0 };
	if (load(file, status, &content) < 0 || !content_is_text(&content))
		return;
	while (reads.next - reads.oldest == KEPT_FILES || reads.total + content.len > KEPT_TOTAL_SIZE)
		drop_oldest();
	__auto_type slot = &reads.kept[reads.next++ % KEPT_FILES];
	buf_add(&slot->content, buf_text(&content), content.len);
	slot->owner = version;
	reads.total += content.len;
	version->content = &slot->content;
}

void bases_note_read(const char *path, int file, const struct stat *status)
{
	if (!adapter.bases.start)
		return;
	struct version *version = last_read(path);
	if (!version) {
		size_t size = strlen(path) + 1;
		version = xcalloc(1, sizeof(*version) + size);
		version->path = memcpy(version + 1, path, size);
		set_add(&reads.versions, version, by_path);
	}
	if (!is_version(version, status))
		*version = (struct version){ version->path, identity_of(status) };
	if (!version->content && is_worth_keeping(path, status))
		keep(version, file, status);
}

/* A file that the host has only replaced or linked has a new ctime, and holds what it held. */
void bases_note_close(const char *path, const struct stat *status)
{
	struct version *version = last_read(path);
	struct identity is = identity_of(status);
	if (version && version->was.inode == is.inode && !identity_matches(&version->was, &is))
		*version = (struct version){ version->path };
}

bool bases_read_earlier(const char *path, const struct stat *status)
{
	const struct version *version = last_read(path);
	return version && !is_version(version, status);
}

static int record(enum base_kind kind, const char *path, struct identity was, const struct buf *content)
{
	return base_log_add(&adapter.bases, kind, path, (struct base){ .known = true, .was = was }, content);
}

int bases_record_copy(const char *path, const struct stat *version, struct entry copy, bool keep_content)
{
	AUTO(buf) content = { 0 };
	struct base base = { .known = true, .was = identity_of(version) };
	bool has_content = adapter.bases.start && (S_ISREG(copy.mode) || S_ISLNK(copy.mode)) &&
			   version->st_size <= TEXT_SIZE_LIMIT;
	if (has_content && content_load(copy, &content) < 0)
		return -1;
	if (has_content && !keep_content)
		base.digest = digest_of(&content);
	return base_log_add(&adapter.bases, BASE_FIRST, path, base, has_content && keep_content ? &content : NULL);
}

int bases_record_unknown(const char *path, const struct stat *version)
{
	return base_log_add(&adapter.bases, BASE_FIRST, path, (struct base){ .was = identity_of(version) }, NULL);
}

/* Whether the project's present version is the one that the sandbox goes by. */
static bool is_current(const char *path, const struct stat *status)
{
	int64_t ctime = nanoseconds(status->st_ctim);
	const struct version *version = S_ISDIR(status->st_mode) ? NULL : last_read(path);
	if (version)
		return is_version(version, status);
	return S_ISDIR(status->st_mode) || !changed_since(ctime, adapter.bases.start) ||
	       stamp_age(ctime) > RACE_MILLISECONDS;
}

static int record_last_read(const char *path, const struct stat *status)
{
	const struct version *version = last_read(path);
	if (version && version->content)
		return record(BASE_FIRST, path, version->was, version->content);
	return bases_record_unknown(path, status);
}

/* A file that is too large, or that the host is writing, is known by its identity alone. */
static int record_with_content(enum base_kind kind, const char *path, const struct stat *status)
{
	const struct version *version = last_read(path);
	if (version && version->content)
		return record(kind, path, version->was, version->content);
	AUTO(buf) content = { 0 };
	AUTO_FD int file = S_ISREG(status->st_mode) && status->st_size <= TEXT_SIZE_LIMIT
				   ? open_beneath(adapter.layers[LOWER], path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0)
				   : -1;
	return record(kind, path, identity_of(status),
		      file >= 0 && load(file, status, &content) == 0 ? &content : NULL);
}

int bases_record_deletion(const struct found *found)
{
	if (!adapter.bases.start || !found_shows_lower(found))
		return 0;
	return is_current(found->path, &found->lower)
		       ? record(BASE_FIRST, found->path, identity_of(&found->lower), NULL)
		       : record_last_read(found->path, &found->lower);
}

int bases_record_replacement(const struct found *found)
{
	if (!adapter.bases.start || found->entry == LAYER_PRESENT)
		return 0;
	if (found_shows_lower(found))
		return is_current(found->path, &found->lower)
			       ? record_with_content(BASE_FIRST, found->path, &found->lower)
			       : record_last_read(found->path, &found->lower);

	/* A deletion keeps no contents. A merge needs them once a file has come in the place of what was deleted.
	 */
	struct stat covered;
	if (layer_status(LOWER, found->path, &covered) < 0 || !S_ISREG(covered.st_mode) ||
	    !is_current(found->path, &covered))
		return 0;
	return record_with_content(BASE_CONTENT, found->path, &covered);
}

#include "run/fuse_adapter/bases.h"

#include "base/sys/fd.h"
#include "base/sys/tree.h"
#include "run/fuse_adapter/read_versions.h"

/* A host's save that is this young may not have been meant by whoever overwrites the file unread. */
enum { RACE_MILLISECONDS = 1000 };

static int record(enum base_kind kind, const char *path, struct version version)
{
	return base_log_add(&adapter.bases, kind, path, (struct base){ .known = true, .stat = version.was },
			    version.content);
}

/* Whoever writes into the copy may go by the version that was read. */
static int record_if_newer(const char *path, const struct stat *version, struct dir_entry copy)
{
	struct read_file *read = reads_find(path);
	struct stat status;
	if (!read || S_ISDIR(version->st_mode) || version_is(&read->last, version))
		return 0;
	if (fstatat(copy.dir, copy.name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return -1;
	reads_note_newer(read, status.st_ino);
	return read->last.content ? record(BASE_EARLIER, path, read->last) : 0;
}

int bases_record_copy(const char *path, const struct stat *version, struct dir_entry copy, bool keep_content)
{
	AUTO(buf) content = { 0 };
	struct base base = { .known = true, .stat = stat_data_of(version) };
	bool has_content = adapter.bases.start && (S_ISREG(copy.mode) || S_ISLNK(copy.mode)) &&
			   version->st_size <= TEXT_SIZE_LIMIT;
	if (has_content && content_load(copy, &content) < 0)
		return -1;
	if (has_content && !keep_content)
		base.digest = content_digest(&content);
	if (base_log_add(&adapter.bases, BASE_FIRST, path, base, has_content && keep_content ? &content : NULL) < 0)
		return -1;
	return record_if_newer(path, version, copy);
}

int bases_record_unknown(const char *path, const struct stat *version)
{
	return base_log_add(&adapter.bases, BASE_FIRST, path, (struct base){ .stat = stat_data_of(version) }, NULL);
}

int bases_record_void(const char *path)
{
	return base_log_add(&adapter.bases, BASE_VOID, path, (struct base){ 0 }, NULL);
}

/* Whether the project's present version is the one that the sandbox goes by. */
static bool is_current(const char *path, const struct stat *status)
{
	const struct read_file *read = reads_find(path);
	if (S_ISDIR(status->st_mode))
		return true;
	if (read)
		return version_is(&read->last, status);
	/* A copy without secrets is as old as the run, so the real file says when the host saved it. */
	struct stat real;
	bool is_copy = adapter.redacted >= 0 && faccessat(adapter.redacted, path, F_OK, 0) == 0 &&
		       fstatat(adapter.layers[LOWER], path, &real, AT_SYMLINK_NOFOLLOW) == 0;
	int64_t ctime = nanoseconds(is_copy ? real.st_ctim : status->st_ctim);
	return !changed_since(ctime, adapter.bases.start) || stamp_age(ctime) > RACE_MILLISECONDS;
}

static int record_last_read(const char *path)
{
	const struct read_file *read = reads_find(path);
	if (read && read->last.content)
		return record(BASE_FIRST, path, read->last);
	return bases_record_unknown(path, &(struct stat){ .st_mode = S_IFREG });
}

/* The copy of a newer version is given up unread, so the sandbox has not gone by that. */
static int record_outdated(struct read_file *read)
{
	if (!read)
		return 0;
	if (record_last_read(read->path) < 0)
		return -1;
	*read = (struct read_file){ read->path, read->last };
	return 0;
}

/* A file that is too large, or that the host is writing, is known by its stat data alone. */
static bool load_lower(const char *path, const struct stat *status, struct buf *content)
{
	AUTO_FD int file = S_ISREG(status->st_mode) && status->st_size <= TEXT_SIZE_LIMIT
				   ? layer_open(LOWER, path, O_RDONLY | O_NONBLOCK | O_NOCTTY)
				   : -1;
	return file >= 0 && version_load(file, status, content) == 0;
}

static int record_with_content(enum base_kind kind, const char *path, const struct stat *status)
{
	const struct read_file *read = reads_find(path);
	if (read && read->last.content)
		return record(kind, path, read->last);
	AUTO(buf) content = { 0 };
	return record(
		kind, path,
		(struct version){ stat_data_of(status), load_lower(path, status, &content) ? &content : NULL });
}

int bases_record_deletion(const struct lookup *lookup)
{
	const struct stat *status = &lookup->lower;
	if (!adapter.bases.start || !lookup_shows_lower(lookup))
		return record_outdated(reads_find_outdated(lookup->upper.st_ino));
	if (!is_current(lookup->path, status))
		return record_last_read(lookup->path);
	AUTO(buf) content = { 0 };
	struct base base = { .known = true, .stat = stat_data_of(status) };
	if (base_log_may_digest(&adapter.bases, status->st_size) && load_lower(lookup->path, status, &content))
		base.digest = content_digest(&content);
	return base_log_add(&adapter.bases, BASE_FIRST, lookup->path, base, NULL);
}

/* The thread that read the file last goes by what it read. Another may still go by the version before. */
int bases_record_overwrite(const char *path, ino_t copy)
{
	if (record_outdated(reads_find_outdated(copy)) < 0)
		return -1;
	struct read_file *read = reads_find(path);
	if (!read || read->newer)
		return record_outdated(read);
	if (read->earlier.content && read->reader != adapter.caller &&
	    record(BASE_EARLIER, path, read->earlier) < 0)
		return -1;
	*read = (struct read_file){ read->path, read->last };
	return 0;
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(a, b);
}

/* A deletion keeps no contents. A merge needs them once a file has come in the place of what was deleted. */
static int record_covered(const char *path)
{
	static struct set done;
	struct stat covered;
	if (layer_status(LOWER, path, &covered) < 0 || !S_ISREG(covered.st_mode) || !is_current(path, &covered) ||
	    set_find(&done, path, compare_paths))
		return 0;
	set_add(&done, xstrdup(path), compare_paths);
	return record_with_content(BASE_CONTENT, path, &covered);
}

/* The host has deleted a file that the sandbox read. What comes in its place may be a new file, or that one. */
static int record_deleted(struct read_file *read)
{
	if (record(BASE_FIRST, read->path, (struct version){ 0 }) < 0 ||
	    record(BASE_EARLIER, read->path, read->last) < 0)
		return -1;
	*read = (struct read_file){ read->path };
	return 0;
}

static int record_replaced(const struct lookup *lookup)
{
	if (lookup_shows_lower(lookup))
		return is_current(lookup->path, &lookup->lower)
			       ? record_with_content(BASE_FIRST, lookup->path, &lookup->lower)
			       : record_last_read(lookup->path);
	if (lookup->entry == LAYER_PRESENT)
		return 0;
	struct read_file *read = lookup->entry == LAYER_ABSENT ? reads_find(lookup->path) : NULL;
	struct stat host;
	if (read && read->last.content && layer_status(LOWER, lookup->path, &host) == 0 && !host.st_mode)
		return record_deleted(read);
	return record_covered(lookup->path);
}

int bases_record_replacement(const struct lookup *lookup)
{
	if (!adapter.bases.start)
		return 0;
	return record_replaced(lookup) < 0 ? -1 : bases_record_overwrite(lookup->path, lookup->upper.st_ino);
}

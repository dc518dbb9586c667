#include "sync/files/baseline.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>

#include "base/escape.h"
#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"

#define RECORDS "baseline"
#define DRAFT "baseline.new"
#define CONTENTS "base"

enum { KNOWN_REDACTED = 4, KNOWN_BEHIND = 8 };

/* Makes the record that starts at this offset the current one. */
static int move_to(struct baseline *baseline, size_t at)
{
	baseline->at = at;
	baseline->path = at < baseline->size ? baseline_parse_record(baseline->data + at, &baseline->base) : NULL;
	baseline->base.recorded = true;
	errno = EBADMSG;
	return baseline->path || at == baseline->size ? 0 : -1;
}

int baseline_open(struct baseline *baseline, int dir)
{
	struct stat status;
	AUTO_FD int file = openat(dir, RECORDS, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
	*baseline = (struct baseline){ .exists = file >= 0 };
	if (file < 0 || fstat(file, &status) < 0)
		return errno == ENOENT ? 0 : -1;
	if (!status.st_size)
		return 0;
	void *data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
	if (data == MAP_FAILED)
		return -1;
	baseline->data = data;
	baseline->size = (size_t)status.st_size;
	errno = EBADMSG;
	return baseline->data[baseline->size - 1] ? -1 : move_to(baseline, 0);
}

const char *baseline_parse_record(const char *record, struct base *base)
{
	char *at;
	long known = strtol(record, &at, 10);
	bool redacted = known & KNOWN_REDACTED;
	bool behind = known & KNOWN_BEHIND;
	known &= ~(KNOWN_REDACTED | KNOWN_BEHIND);
	*base = (struct base){ .known = known >= 1 && known <= 3,
			       .from_head = known == 2,
			       .synced = known == 3,
			       .behind = behind,
			       .redacted = redacted };
	base->stat.mode = (mode_t)strtoul(at, &at, 8);
	base->stat.inode = strtoull(at, &at, 10);
	base->stat.size = strtoll(at, &at, 10);
	base->stat.mtime = strtoll(at, &at, 10);
	base->stat.ctime = strtoll(at, &at, 10);
	const char *digest = text_after(at, " ");
	const char *end = digest ? strchr(digest, ' ') : NULL;
	if (end && end - digest == sizeof(base->digest.hex) - 1)
		memcpy(base->digest.hex, digest, sizeof(base->digest.hex) - 1);
	return end ? end + 1 : NULL;
}

void baseline_format_record(struct buf *out, const char *path, const struct base *base)
{
	const struct stat_data *data = &base->stat;
	buf_printf(out, "%d %o %" PRIu64 " %" PRId64 " %" PRId64 " %" PRId64 " %s ",
		   (base->synced ? 3 : base->known + base->from_head) + base->redacted * KNOWN_REDACTED +
			   base->behind * KNOWN_BEHIND,
		   data->mode, data->inode, data->size, data->mtime, data->ctime,
		   *base->digest.hex ? base->digest.hex : "-");
	buf_add(out, path, strlen(path) + 1);
}

int baseline_advance(struct baseline *baseline)
{
	return move_to(baseline, (size_t)(strchr(baseline->path, '\0') + 1 - baseline->data));
}

/* Moves past the records that come before path, and with past_it also past those at and below it, by bisection. */
static int skip_to(struct baseline *baseline, const char *path, bool past_it)
{
	size_t low = baseline->at;
	size_t high = baseline->size;
	/* Mostly the current record is the one, or else the next. */
	for (int round = 0; low < high; round++) {
		const char *before = round < 2 ? NULL : memrchr(baseline->data + low, '\0', (high - low) / 2);
		if (move_to(baseline, before ? (size_t)(before + 1 - baseline->data) : low) < 0)
			return -1;
		const char *found = baseline->path;
		if (found && (path_compare(found, path) < 0 || (past_it && path_within(found, path))))
			low = (size_t)(strchr(found, '\0') + 1 - baseline->data);
		else
			high = baseline->at;
	}
	return low == baseline->at ? 0 : move_to(baseline, low);
}

int baseline_find(struct baseline *baseline, const char *path, struct base *base)
{
	if (skip_to(baseline, path, false) < 0)
		return -1;
	if (!baseline->path || !streq(baseline->path, path))
		return 0;
	*base = baseline->base;
	return 1;
}

void baseline_free(struct baseline *baseline)
{
	if (baseline->data)
		munmap((void *)baseline->data, baseline->size);
	*baseline = (struct baseline){ 0 };
}

int baseline_fail(const char *dir, struct error *err)
{
	AUTO_FREE char *path = path_join(dir, RECORDS);
	AUTO_FREE char *word = escape_shell(path);
	if (errno != EBADMSG)
		return fail_errno(err, "cannot read %s", path);
	return fail(err, "%s is damaged; no change is lost, and after rm %s each edit is a conflict to check", path,
		    word);
}

struct baseline_draft baseline_draft_of(const struct baseline *old, int dir)
{
	return (struct baseline_draft){ .old = old, .dir = dir };
}

static int create_file(struct baseline_draft *draft)
{
	AUTO_FD int fd = openat(draft->dir, DRAFT, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (fd < 0 || !(draft->file = fdopen(fd, "w")))
		return -1;
	take_fd(&fd);
	return !draft->len || fwrite(draft->old->data, draft->len, 1, draft->file) == 1 ? 0 : -1;
}

static int append(struct baseline_draft *draft, const char *data, size_t len)
{
	const struct baseline *old = draft->old;
	bool is_same = !draft->file && old->data && len <= old->size - draft->len &&
		       (data == old->data + draft->len || memcmp(data, old->data + draft->len, len) == 0);
	if (!is_same && ((!draft->file && create_file(draft) < 0) || fwrite(data, len, 1, draft->file) != 1))
		return -1;
	draft->len += len;
	return 0;
}

int baseline_draft_add(struct baseline_draft *draft, const char *path, const struct base *base)
{
	AUTO(buf) record = { 0 };
	baseline_format_record(&record, path, base);
	return append(draft, record.data, record.len);
}

int baseline_draft_keep_below(struct baseline_draft *draft, struct baseline *old, const char *path)
{
	if (same_text(old->path, path) && baseline_advance(old) < 0)
		return -1;
	size_t start = old->at;
	if (skip_to(old, path, true) < 0)
		return -1;
	return old->at > start ? append(draft, old->data + start, old->at - start) : 0;
}

bool baseline_draft_differs(const struct baseline_draft *draft)
{
	return draft->file || draft->len != draft->old->size;
}

int baseline_draft_rewind(struct baseline_draft *draft, size_t len)
{
	draft->len = len;
	return draft->file ? fseeko(draft->file, (off_t)len, SEEK_SET) : 0;
}

static int drop_unnamed_contents(int dir)
{
	AUTO_FD int contents = dir_open(dir, CONTENTS);
	AUTO(strv) names = { 0 };
	if (contents < 0 || dir_list(contents, &names) < 0 || !names.len)
		return 0;

	AUTO_FREE bool *named = xcalloc(names.len, sizeof(bool));
	AUTO(baseline) baseline = { 0 };
	int result = baseline_open(&baseline, dir);
	for (; result == 0 && baseline.path; result = baseline_advance(&baseline)) {
		const char *hex = baseline.base.digest.hex;
		char **found = bsearch(&hex, names.items, names.len, sizeof(char *), compare_strings);
		if (found)
			named[found - names.items] = true;
	}
	for (size_t i = 0; result == 0 && i < names.len; i++)
		if (!named[i])
			result = file_remove(contents, names.items[i]);
	return result;
}

int baseline_draft_commit(struct baseline_draft *draft)
{
	if (!draft->file && create_file(draft) < 0)
		return -1;
	int fd = fileno(draft->file);
	if (fflush(draft->file) != 0 || ftruncate(fd, (off_t)draft->len) < 0 ||
	    (!draft->skips_flush && fsync(fd) < 0) || renameat(draft->dir, DRAFT, draft->dir, RECORDS) < 0)
		return -1;
	return drop_unnamed_contents(draft->dir);
}

void baseline_draft_free(struct baseline_draft *draft)
{
	if (!draft->file)
		return;
	fclose(take_ptr(&draft->file));
	file_remove(draft->dir, DRAFT);
}

static int compare_records(const void *left, const void *right)
{
	const struct baseline_record *a = left;
	const struct baseline_record *b = right;
	int by_path = path_compare(a->path, b->path);
	return by_path ? by_path : !a->base.stat.mode - !b->base.stat.mode;
}

void baseline_records_sort(struct baseline_records *records)
{
	vec_sort(records, compare_records);
}

/* Copies the old records that come before path, and skips the one for it. With NULL, copies all that are left. */
static int copy_records_before(struct baseline_draft *draft, struct baseline *old, const char *path)
{
	for (int order; old->path && (order = path ? path_compare(old->path, path) : -1) <= 0;)
		if ((order && baseline_draft_add(draft, old->path, &old->base) < 0) || baseline_advance(old) < 0)
			return -1;
	return 0;
}

int baseline_records_write(struct baseline_records *records, int dir)
{
	AUTO(baseline) old = { 0 };
	AUTO(baseline_draft) draft = baseline_draft_of(&old, dir);
	if (!records->len)
		return 0;
	baseline_records_sort(records);
	if (baseline_open(&old, dir) < 0)
		return -1;
	vec_each(next, records)
		if (copy_records_before(&draft, &old, next->path) < 0 ||
		    baseline_draft_add(&draft, next->path, &next->base) < 0)
			return -1;
	return copy_records_before(&draft, &old, NULL) < 0 ? -1 : baseline_draft_commit(&draft);
}

void baseline_records_free(struct baseline_records *records)
{
	vec_each(record, records)
		free(record->path);
	free(records->items);
}

int baseline_keep_content(int dir, const struct buf *content, const struct digest *digest)
{
	AUTO_FD int contents = dir_ensure(dir, CONTENTS);
	if (contents < 0)
		return -1;
	return file_exists(contents, digest->hex)
		       ? 0
		       : file_replace(contents, digest->hex, content->data, content->len, false);
}

bool baseline_has_content(int dir, const struct digest *digest)
{
	AUTO_FREE char *path = path_join(CONTENTS, digest->hex);
	return file_exists(dir, path);
}

int baseline_load_content(int dir, const struct digest *digest, struct buf *out)
{
	AUTO_FREE char *path = path_join(CONTENTS, digest->hex);
	if (*digest->hex && file_read(dir, path, TEXT_SIZE_LIMIT, out) == 0 &&
	    streq(content_digest(out).hex, digest->hex))
		return 0;
	errno = ENOENT;
	return -1;
}

static int link_file(int from, int to, const char *name)
{
	return linkat(from, name, to, name, 0) < 0 && errno != EEXIST && errno != ENOENT ? -1 : 0;
}

int baseline_link(int from, int to, bool only_contents)
{
	if (!only_contents && link_file(from, to, RECORDS) < 0)
		return -1;
	AUTO_FD int source = dir_open(from, CONTENTS);
	if (source < 0)
		return errno == ENOENT ? 0 : -1;

	AUTO_FD int target = dir_ensure(to, CONTENTS);
	AUTO(strv) names = { 0 };
	if (target < 0 || dir_list(source, &names) < 0)
		return -1;
	vec_each(name, &names)
		if (link_file(source, target, *name) < 0)
			return -1;
	return 0;
}

int baseline_link_content_to(int dir, const struct digest *digest, int other)
{
	AUTO_FD int contents = *digest->hex ? dir_open(dir, CONTENTS) : -1;
	return contents < 0 ? 0 : link_file(contents, other, digest->hex);
}

int baseline_link_content_from(int other, const struct digest *digest, int dir)
{
	if (!*digest->hex)
		return 0;
	AUTO_FD int contents = dir_ensure(dir, CONTENTS);
	return contents < 0 ? -1 : link_file(other, contents, digest->hex);
}

int baseline_create(int dir, const struct buf *records)
{
	return file_replace(dir, RECORDS, records->data, records->len, false);
}

int baseline_remove(int dir)
{
	return file_remove(dir, RECORDS) < 0 ? -1 : tree_remove(dir, CONTENTS);
}

void baseline_list_untracked(int dir, struct strv *paths)
{
	AUTO(baseline) baseline = { 0 };
	for (int result = baseline_open(&baseline, dir); result == 0 && baseline.path;
	     result = baseline_advance(&baseline))
		if (baseline.base.from_head && !baseline.base.stat.mode)
			strv_add(paths, baseline.path);
	strv_sort(paths);
}

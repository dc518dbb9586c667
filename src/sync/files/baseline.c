#include "sync/files/baseline.h"

#include <errno.h>
#include <inttypes.h>

#include "base/escape.h"
#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"

#define RECORDS "baseline"
#define DRAFT "baseline.new"
#define CONTENTS "base"

static FILE *open_stream(int dir, const char *name, int flags, const char *mode)
{
	AUTO_FD int fd = openat(dir, name, flags | O_NOFOLLOW | O_CLOEXEC, 0600);
	FILE *file = fd < 0 ? NULL : fdopen(fd, mode);
	if (file)
		take_fd(&fd);
	return file;
}

int baseline_open(struct baseline *baseline, int dir)
{
	*baseline = (struct baseline){ .file = open_stream(dir, RECORDS, O_RDONLY, "r") };
	if (!baseline->file)
		return errno == ENOENT ? 0 : -1;
	return baseline_advance(baseline);
}

const char *baseline_parse_record(const char *record, struct base *base)
{
	char *at;
	long known = strtol(record, &at, 10);
	*base = (struct base){ .known = known == 1 || known == 2, .from_head = known == 2 };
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
	buf_printf(out, "%d %o %" PRIu64 " %" PRId64 " %" PRId64 " %" PRId64 " %s ", base->known + base->from_head,
		   data->mode, data->inode, data->size, data->mtime, data->ctime,
		   *base->digest.hex ? base->digest.hex : "-");
	buf_add(out, path, strlen(path) + 1);
}

int baseline_advance(struct baseline *baseline)
{
	baseline->path = NULL;
	if (getdelim(&baseline->record, &baseline->size, '\0', baseline->file) < 0)
		return ferror(baseline->file) ? -1 : 0;

	const char *path = baseline_parse_record(baseline->record, &baseline->base);
	if (!path || feof(baseline->file)) { /* The file ended before the NUL. */
		errno = EBADMSG;
		return -1;
	}
	baseline->base.recorded = true;
	baseline->path = path;
	baseline->records++;
	return 0;
}

int baseline_find(struct baseline *baseline, const char *path, struct base *base)
{
	while (baseline->path && path_compare(baseline->path, path) < 0)
		if (baseline_advance(baseline) < 0)
			return -1;
	if (!baseline->path || !streq(baseline->path, path))
		return 0;
	*base = baseline->base;
	return 1;
}

void baseline_free(struct baseline *baseline)
{
	if (baseline->file)
		fclose(baseline->file);
	free(baseline->record);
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

int baseline_draft_open(struct baseline_draft *draft, int dir)
{
	*draft = (struct baseline_draft){ open_stream(dir, DRAFT, O_WRONLY | O_CREAT | O_TRUNC, "w"), dir, 0 };
	return draft->file ? 0 : -1;
}

int baseline_draft_add(struct baseline_draft *draft, const char *path, const struct base *base)
{
	AUTO(buf) record = { 0 };
	baseline_format_record(&record, path, base);
	draft->len += record.len;
	return fwrite(record.data, record.len, 1, draft->file) == 1 ? 0 : -1;
}

int baseline_draft_rewind(struct baseline_draft *draft, size_t len)
{
	draft->len = len;
	return fseeko(draft->file, (off_t)len, SEEK_SET);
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
	int fd = fileno(draft->file);
	if (fflush(draft->file) != 0 || ftruncate(fd, (off_t)draft->len) < 0 || fsync(fd) < 0 ||
	    renameat(draft->dir, DRAFT, draft->dir, RECORDS) < 0)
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

int baseline_records_write(const struct baseline_records *records, int dir)
{
	AUTO(baseline) old = { 0 };
	AUTO(baseline_draft) draft = { 0 };
	if (baseline_open(&old, dir) < 0 || baseline_draft_open(&draft, dir) < 0)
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

#include "sync/files/base_log.h"

#include <errno.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "state/running.h"

struct base_log base_log_init(int dir)
{
	struct timespec start = { 0 };
	running_since(&(struct sandbox){ .dir = dir }, &start);
	return (struct base_log){ dir, -1, nanoseconds(start) };
}

/* A partial write is taken back, since the next record would otherwise be joined to it. */
static int append(int file, const struct buf *record)
{
	ssize_t written = write(file, record->data, record->len);
	if (written <= 0 || (size_t)written == record->len)
		return written <= 0 ? -1 : 0;
	if (ftruncate(file, lseek(file, 0, SEEK_CUR) - written) == 0)
		errno = ENOSPC;
	return -1;
}

int base_log_add(struct base_log *log, enum base_kind kind, const char *path, struct base base,
		 const struct buf *content)
{
	if (!log->start)
		return 0;
	if (log->file < 0)
		log->file =
			openat(log->dir, BASE_LOG, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (log->file < 0)
		return -1;
	if (content)
		base.digest = content_digest(content);
	if (content && S_ISREG(base.stat.mode) && content_is_text(content) &&
	    baseline_keep_content(log->dir, content, &base.digest) < 0)
		return -1;

	AUTO(buf) record = { 0 };
	buf_printf(&record, "%c", kind);
	baseline_format_record(&record, path, &base);
	return append(log->file, &record);
}

bool base_log_may_digest(struct base_log *log, int64_t size)
{
	enum { BUDGET = 256 << 20, COST_OF_A_FILE = 4096 };
	if (size > TEXT_SIZE_LIMIT || log->spent > BUDGET)
		return false;
	log->spent += size + COST_OF_A_FILE;
	return true;
}

void base_log_free(struct base_log *log)
{
	close_fd(&log->file);
}

static int by_path_and_age(const void *left, const void *right)
{
	const struct base_log_record *a = left;
	const struct base_log_record *b = right;
	int order = path_compare(a->path, b->path);
	return order ? order : (a->record > b->record) - (a->record < b->record);
}

/* A record that a crash has damaged is skipped. That is safe, since a path without one conflicts more readily. */
int base_log_reader_open(struct base_log_reader *bases, int dir)
{
	AUTO_FD int file = file_open_regular(dir, BASE_LOG);
	if (file < 0 || read_all(file, (size_t)-1, &bases->text) < 0)
		return errno == ENOENT ? 0 : -1;

	const char *end = buf_text(&bases->text) + bases->text.len;
	for (const char *at = buf_text(&bases->text); at + strlen(at) < end; at += strlen(at) + 1) {
		struct base base;
		const char *path = *at ? baseline_parse_record(at + 1, &base) : NULL;
		if (path)
			vec_push(&bases->records, (struct base_log_record){ at, path });
	}
	vec_sort(&bases->records, by_path_and_age);
	return 0;
}

static bool adds_digest(const struct base *later, const struct base *base)
{
	return later->known && base->known && !*base->digest.hex &&
	       stat_data_is_unchanged(&later->stat, &base->stat);
}

/* Returns whether the path has a base afterwards. */
static bool apply(char kind, const struct base *later, struct base *base, bool found, struct base_checks *checks)
{
	bool is_weak = kind == BASE_LATER || kind == BASE_PREFIX;
	if (kind == BASE_FIRST || kind == BASE_VOID || (is_weak && !found && !checks->only_certain)) {
		*base = *later;
		*checks = (struct base_checks){ kind == BASE_PREFIX, .only_certain = checks->only_certain };
		return kind != BASE_VOID;
	}
	if (found && kind == BASE_EARLIER)
		checks->earlier = later->digest;
	else if (found && (is_weak || kind == BASE_CONTENT) && adds_digest(later, base))
		*base = *later;
	return found;
}

bool base_log_reader_apply(struct base_log_reader *bases, const char *path, struct base *base, bool found,
			   struct base_checks *checks)
{
	for (; bases->next < bases->records.len; bases->next++) {
		const struct base_log_record *logged = &bases->records.items[bases->next];
		int order = path_compare(logged->path, path);
		if (order > 0)
			break;
		struct base later;
		if (order == 0 && baseline_parse_record(logged->record + 1, &later))
			found = apply(*logged->record, &later, base, found, checks);
	}
	return found;
}

void base_log_reader_free(struct base_log_reader *bases)
{
	buf_free(&bases->text);
	free(bases->records.items);
}

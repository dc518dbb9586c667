#include "state/checksummed.h"

#include <errno.h>
#include <md5.h>

#include "base/sys/file.h"
#include "base/text.h"

static char *sum_name(const char *name)
{
	return xasprintf("%s.sum", name);
}

static char *sum_of(const void *data, size_t len)
{
	return MD5Data(len ? data : "", len, xcalloc(MD5_DIGEST_STRING_LENGTH, 1));
}

static char *recorded_sum(int dir, const char *name)
{
	AUTO_FREE char *link = sum_name(name);
	return link_read(dir, link);
}

/* A reader holds no lock, so it may have met a writer between the two files. */
int checksummed_read(int dir, const char *name, struct buf *out)
{
	enum { ATTEMPTS = 3 };
	for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		buf_truncate(out, 0);
		int failure = file_read(dir, name, SMALL_FILE_LIMIT, out) < 0 ? errno : 0;
		AUTO_FREE char *recorded = failure && failure != ENOENT ? NULL : recorded_sum(dir, name);
		AUTO_FREE char *actual = recorded ? sum_of(out->data, out->len) : NULL;
		errno = failure;
		if (same_text(recorded, actual))
			return failure ? -1 : 0;
	}
	errno = EBADMSG;
	return -1;
}

static int link_sum(int dir, const char *name, const char *sum)
{
	AUTO_FREE char *link = sum_name(name);
	return symlinkat(sum, dir, link);
}

int checksummed_write(int dir, const char *name, const void *data, size_t len)
{
	AUTO_FREE char *sum = sum_of(data, len);
	if (checksummed_drop_sum(dir, name) < 0)
		return -1;
	if (!len)
		return file_remove(dir, name);
	return file_replace(dir, name, data, len, true) < 0 ? -1 : link_sum(dir, name, sum);
}

bool checksummed_matches(int dir, const char *name, const void *data, size_t len)
{
	AUTO_FREE char *recorded = recorded_sum(dir, name);
	AUTO_FREE char *sum = sum_of(data, len);
	return same_text(recorded, sum);
}

int checksummed_drop_sum(int dir, const char *name)
{
	AUTO_FREE char *link = sum_name(name);
	return file_remove(dir, link);
}

static char *sum_of_file(int dir, const char *name)
{
	char sum[MD5_DIGEST_STRING_LENGTH];
	AUTO_FD int file = file_open_regular(dir, name);
	AUTO_FREE char *path = file < 0 ? NULL : fd_path(file);
	return path && MD5File(path, sum) ? xstrdup(sum) : NULL;
}

void checksummed_add_sum(int dir, const char *name)
{
	AUTO_FREE char *sum = sum_of_file(dir, name);
	if (sum)
		link_sum(dir, name, sum);
}

int checksummed_check(int dir, const char *name)
{
	AUTO_FREE char *recorded = recorded_sum(dir, name);
	AUTO_FREE char *actual = recorded ? sum_of_file(dir, name) : NULL;
	if (same_text(recorded, actual))
		return 0;
	errno = actual || errno == ENOENT ? EBADMSG : errno;
	return -1;
}

int checksummed_share(int from, int to, const char *name)
{
	AUTO_FREE char *link = sum_name(name);
	if (linkat(from, name, to, name, 0) < 0)
		return -1;
	return linkat(from, link, to, link, 0) < 0 && errno != ENOENT ? -1 : 0;
}

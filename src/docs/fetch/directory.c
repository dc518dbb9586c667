/*
 * Docs from a directory. It is scanned first, so that one that is too large is refused before
 * anything is copied.
 */
#include <errno.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "docs/fetch/fetch.h"

static int scan_directory(struct fetch *fetch, int dir, struct buf *path, struct strv *files, struct error *err);

static int scan_entry(struct fetch *fetch, int dir, const char *name, struct buf *path, struct strv *files,
		      struct error *err)
{
	struct stat status;
	if (file_status(dir, name, &status) < 0) {
		fetch_skip(fetch, path->data, strerror(errno));
		return 0;
	}
	size_t size = S_ISREG(status.st_mode) ? (size_t)status.st_size : 0;
	if (!(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)) || !fetch_accepts(fetch, path->data, size))
		return 0;
	if (S_ISREG(status.st_mode)) {
		strv_add(files, path->data);
		return fetch_count(fetch, 0, size, err);
	}
	AUTO_FD int below = dir_open(dir, name);
	if (below >= 0)
		return scan_directory(fetch, below, path, files, err);
	fetch_skip(fetch, path->data, strerror(errno));
	return 0;
}

static int scan_directory(struct fetch *fetch, int dir, struct buf *path, struct strv *files, struct error *err)
{
	AUTO(strv) names = { 0 };
	if (dir_list(dir, &names) < 0)
		return fail_errno(err, "cannot list %s in %s", buf_text(path), fetch->source->dir);
	if (fetch_count(fetch, names.len, 0, err) < 0)
		return -1;
	vec_each(name, &names) {
		size_t before = path_push(path, *name);
		if (scan_entry(fetch, dir, *name, path, files, err) < 0)
			return -1;
		buf_truncate(path, before);
		progress_step(fetch->report);
	}
	return 0;
}

static int copy_files(struct fetch *fetch, int root, const struct strv *files, struct error *err)
{
	AUTO(cursor) from = CURSOR(root);
	AUTO(buf) data = { 0 };
	/* Counted anew, since files can grow. */
	fetch->counted_bytes = 0;
	vec_each(path, files) {
		int dir = cursor_parent(&from, *path, false);
		AUTO_FD int file = dir < 0 ? -1 : file_open_regular(dir, path_name(*path));
		buf_truncate(&data, 0);
		if (file < 0 || read_all(file, DOCS_FILE_LIMIT, &data) < 0)
			fetch_skip(fetch, *path, strerror(errno));
		else if (fetch_count(fetch, 0, data.len, err) < 0 || fetch_store(fetch, *path, &data, err) < 0)
			return -1;
		progress_step(fetch->report);
	}
	return 0;
}

/* The path that the user wrote may hold links. Below it none is followed. */
static int open_root(const struct fetch *fetch, struct error *err)
{
	AUTO_FREE char *real = realpath(fetch->source->dir, NULL);
	AUTO_FD int top = real ? dir_open(AT_FDCWD, real) : -1;
	AUTO_FD int root = top < 0 ? -1 : dir_walk(top, fetch->subdir, false);
	if (!real || root < 0) {
		int code = errno;
		AUTO_FREE char *written = path_join(fetch->source->dir, fetch->subdir);
		return fail(err, "cannot open %s: %s; correct %s", written, strerror(code),
			    top < 0 ? "dir" : "subdir, which may hold no link");
	}
	AUTO_FREE char *whole = path_join(real, fetch->subdir);
	if (path_within(whole, fetch->state) || path_within(fetch->state, whole))
		return fail(err, "%s overlaps the state directory, which no sandbox may see; name another", whole);
	return take_fd(&root);
}

int fetch_directory(struct fetch *fetch, struct error *err)
{
	AUTO(buf) path = { 0 };
	AUTO(strv) files = { 0 };
	AUTO_FD int root = open_root(fetch, err);
	fetch_begin_phase(fetch, "surveying", "entries");
	if (root < 0 || scan_directory(fetch, root, &path, &files, err) < 0)
		return -1;
	fetch_begin_phase(fetch, "copying", "files");
	return copy_files(fetch, root, &files, err);
}

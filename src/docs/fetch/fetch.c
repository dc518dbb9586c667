#include "docs/fetch/fetch.h"

#include <errno.h>

#include "base/path.h"
#include "base/text.h"
#include "config/docs_store.h"

void fetch_begin_phase(struct fetch *fetch, const char *verb, const char *unit)
{
	progress_end(fetch->report);
	replace_text(&fetch->task, xasprintf("%s %s, %s", verb, fetch->source->name, unit));
	progress_begin(fetch->report, fetch->task);
}

int fetch_count(struct fetch *fetch, size_t entries, size_t bytes, struct error *err)
{
	fetch->entries += entries;
	fetch->counted_bytes += bytes;
	if (fetch->entries > DOCS_ENTRY_LIMIT)
		return fail(err, "there are more than %d entries; name a part with subdir", DOCS_ENTRY_LIMIT);
	if (fetch->counted_bytes > DOCS_TOTAL_LIMIT)
		return fail(err, "there are more than %d MiB; name a part with subdir", DOCS_TOTAL_MIB);
	return 0;
}

void fetch_skip(struct fetch *fetch, const char *path, const char *reason)
{
	AUTO_FREE char *text = xasprintf("%.*s (%s)", DOCS_PATH_LIMIT, path, reason);
	report_detail(fetch->report, "docs %s: leaving out %s", fetch->source->name, text);
	if (!fetch->left_out++)
		fetch->first_left_out = take_ptr(&text);
}

bool fetch_accepts(struct fetch *fetch, const char *path, size_t size)
{
	/* This also rules out "." and "..", which a repository or a URL can spell. */
	if (!*path || strchr("./", *path) || strstr(path, "/.") || strstr(path, "//") || text_ends_with(path, "/"))
		return false;

	size_t depth = 0;
	for (const char *at = path; *at; at++)
		depth += *at == '/';
	if (depth >= DOCS_DEPTH_LIMIT || strlen(path) > DOCS_PATH_LIMIT) {
		fetch_skip(fetch, path, "too long a path");
		return false;
	}
	if (size > DOCS_FILE_LIMIT) {
		AUTO_FREE char *reason = xasprintf("larger than %d MiB", DOCS_FILE_MIB);
		fetch_skip(fetch, path, reason);
		return false;
	}
	return true;
}

int fetch_store(struct fetch *fetch, const char *path, const struct buf *data, struct error *err)
{
	int dir = cursor_parent(&fetch->pages, path, true);
	AUTO_FD int file =
		dir < 0 ? -1 : openat(dir, path_name(path), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
	/* A site has two URLs for many a page. */
	if (file < 0 && errno == EEXIST)
		return 0;
	if (file < 0 && (errno == ENOTDIR || errno == ENAMETOOLONG)) {
		fetch_skip(fetch, path, strerror(errno));
		return 0;
	}
	if (file < 0 || write_all(file, data->data, data->len) < 0)
		return fail_errno(err, "cannot store %s in %s", path, fetch->staging->path);
	fetch->files++;
	fetch->bytes += data->len;
	return 0;
}

static int normalize_subdir(struct fetch *fetch, struct error *err)
{
	const char *written = fetch->source->subdir ? fetch->source->subdir : "";
	AUTO_FREE char *framed = xasprintf("/%s/", written);
	if (strstr(framed, "/../"))
		return fail(err, "subdir %s leads out of the source; write it without '..'", written);
	AUTO_FREE char *plain = path_absolute("/", framed);
	fetch->subdir = xstrdup(plain + 1);
	return 0;
}

int fetch_source(struct fetch *fetch, struct error *err)
{
	if (normalize_subdir(fetch, err) < 0)
		return -1;
	if (replace_fd(&fetch->pages.root, dir_ensure(fetch->staging->dir, DOCS_PAGES)) < 0)
		return fail_errno(err, "cannot write in %s", fetch->staging->path);
	if (fetch->source->git)
		return fetch_repository(fetch, err);
	return fetch->source->dir ? fetch_directory(fetch, err) : fetch_site(fetch, err);
}

void fetch_free(struct fetch *fetch)
{
	progress_end(fetch->report);
	cursor_free(&fetch->pages);
	close_fd(&fetch->pages.root);
	free(fetch->subdir);
	free(fetch->task);
	free(fetch->first_left_out);
	free(fetch->revision);
}

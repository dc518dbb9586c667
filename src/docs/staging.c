#include "docs/staging.h"

#include <errno.h>
#include <sys/file.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "config/docs_store.h"

#define PREFIX "edition-"
#define NEXT "next"

static void remove_unless_held(int docs, const char *version)
{
	AUTO_FREE char *path = path_join(version, DOCS_RECORD);
	AUTO_FD int record = openat(docs, path, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
	if (record >= 0 && (flock(record, LOCK_EX | LOCK_NB) < 0 || file_remove(docs, path) < 0))
		return;
	close_fd(&record);
	tree_remove(docs, version);
}

/* Failures are ignored: what stays costs only space, and the next update tries again. */
static void remove_unused_versions(int docs)
{
	AUTO(strv) names = { 0 };
	AUTO_FREE char *current = link_read(docs, DOCS_CURRENT);
	if ((!current && errno != ENOENT) || dir_list(docs, &names) < 0)
		return;
	vec_each(name, &names)
		if (text_after(*name, PREFIX) && !(current && streq(*name, current)))
			remove_unless_held(docs, *name);
}

static int lock_docs(const char *docs, struct error *err)
{
	AUTO_FD int dir = dir_make_path(docs) < 0 ? -1 : open(docs, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (dir < 0)
		return fail_errno(err, "cannot create %s", docs);
	if (flock(dir, LOCK_EX | LOCK_NB) < 0)
		return errno == EWOULDBLOCK ? fail(err, "another agentwrap is updating them; wait for it to end")
					    : fail_errno(err, "cannot lock %s", docs);
	return docs_check_format(docs, err) < 0 ? -1 : take_fd(&dir);
}

int staging_begin(struct staging *staging, const char *docs, struct error *err)
{
	if (replace_fd(&staging->docs, lock_docs(docs, err)) < 0)
		return -1;
	remove_unused_versions(staging->docs);

	AUTO_FREE char *format = xasprintf("%d\n", DOCS_FORMAT);
	staging->path = path_join(docs, PREFIX "XXXXXX");
	if (file_create(staging->docs, "format", format) < 0 || !mkdtemp(staging->path) ||
	    replace_fd(&staging->dir, dir_open(AT_FDCWD, staging->path)) < 0)
		return fail_errno(err, "cannot write in %s", docs);
	return 0;
}

int staging_publish(struct staging *staging, const json_t *record, struct error *err)
{
	AUTO_FREE char *text = json_dumps(record, 0);
	if (!text || file_replace(staging->dir, DOCS_RECORD, text, strlen(text), true) < 0 ||
	    file_remove(staging->docs, NEXT) < 0 || symlinkat(path_name(staging->path), staging->docs, NEXT) < 0 ||
	    renameat(staging->docs, NEXT, staging->docs, DOCS_CURRENT) < 0)
		return fail_errno(err, "cannot finish %s", staging->path);
	return 0;
}

void staging_free(struct staging *staging)
{
	close_fd(&staging->dir);
	if (staging->docs >= 0)
		remove_unused_versions(staging->docs);
	close_fd(&staging->docs);
	free(staging->path);
}

json_t *docs_read_record(const char *docs)
{
	AUTO_FREE char *path = path_join(docs, DOCS_CURRENT "/" DOCS_RECORD);
	AUTO_FREE char *text = file_read_text(AT_FDCWD, path);
	return text ? json_loads(text, 0, NULL) : NULL;
}

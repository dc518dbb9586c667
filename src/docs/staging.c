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

static void remove_unless_held(int home, const char *edition)
{
	AUTO_FREE char *path = path_join(edition, EDITION_RECORD);
	AUTO_FD int record = openat(home, path, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
	if (record >= 0 && (flock(record, LOCK_EX | LOCK_NB) < 0 || file_remove(home, path) < 0))
		return;
	close_fd(&record);
	tree_remove(home, edition);
}

/* Unchecked: what stays costs only space, and the next update tries again. */
static void sweep(int home)
{
	AUTO(strv) names = { 0 };
	AUTO_FREE char *current = link_read(home, DOCS_CURRENT);
	if ((!current && errno != ENOENT) || dir_list(home, &names) < 0)
		return;
	vec_each(name, &names)
		if (text_after(*name, PREFIX) && !(current && streq(*name, current)))
			remove_unless_held(home, *name);
}

static int lock_home(const char *home, struct error *err)
{
	AUTO_FD int dir = dir_make_path(home) < 0 ? -1 : open(home, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (dir < 0)
		return fail_errno(err, "cannot create %s", home);
	if (flock(dir, LOCK_EX | LOCK_NB) < 0)
		return errno == EWOULDBLOCK ? fail(err, "another agentwrap is updating them; wait for it to end")
					    : fail_errno(err, "cannot lock %s", home);
	return docs_check_format(home, err) < 0 ? -1 : take_fd(&dir);
}

int draft_begin(struct draft *draft, const char *home, struct error *err)
{
	if (replace_fd(&draft->home, lock_home(home, err)) < 0)
		return -1;
	sweep(draft->home);

	AUTO_FREE char *format = xasprintf("%d\n", DOCS_FORMAT);
	draft->path = path_join(home, PREFIX "XXXXXX");
	if (file_create(draft->home, "format", format) < 0 || !mkdtemp(draft->path) ||
	    replace_fd(&draft->dir, dir_open(AT_FDCWD, draft->path)) < 0)
		return fail_errno(err, "cannot write in %s", home);
	return 0;
}

int draft_publish(struct draft *draft, const json_t *record, struct error *err)
{
	AUTO_FREE char *text = json_dumps(record, 0);
	if (!text || file_replace(draft->dir, EDITION_RECORD, text, strlen(text), true) < 0 ||
	    file_remove(draft->home, NEXT) < 0 || symlinkat(path_name(draft->path), draft->home, NEXT) < 0 ||
	    renameat(draft->home, NEXT, draft->home, DOCS_CURRENT) < 0)
		return fail_errno(err, "cannot finish %s", draft->path);
	return 0;
}

void draft_free(struct draft *draft)
{
	close_fd(&draft->dir);
	if (draft->home >= 0)
		sweep(draft->home);
	close_fd(&draft->home);
	free(draft->path);
}

json_t *record_read(const char *home)
{
	AUTO_FREE char *path = path_join(home, DOCS_CURRENT "/" EDITION_RECORD);
	AUTO_FREE char *text = file_read_text(AT_FDCWD, path);
	return text ? json_loads(text, 0, NULL) : NULL;
}

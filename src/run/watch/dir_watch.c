#include "run/watch/dir_watch.h"

#include <errno.h>
#include <sys/inotify.h>

#include "base/path.h"
#include "base/sys/fd.h"

struct dir_watches dir_watches_open(void)
{
	int inotify = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
	return (struct dir_watches){ inotify, .failure = inotify < 0 ? errno : 0 };
}

static int by_number(const void *a, const void *b)
{
	return ((const struct watched_dir *)a)->number - ((const struct watched_dir *)b)->number;
}

static struct watched_dir *find_watched(const struct dir_watches *watches, int number)
{
	struct watched_dir wanted = { .number = number };
	return watches->dirs.len
		       ? bsearch(&wanted, watches->dirs.items, watches->dirs.len, sizeof(wanted), by_number)
		       : NULL;
}

/* Numbers only grow. A directory that has moved keeps its own. */
int dir_watch_add(struct dir_watches *watches, int dir, enum watched_tree tree, const char *path, uint32_t mask)
{
	AUTO_FREE char *link = fd_path(dir);
	int number = inotify_add_watch(watches->inotify, link, mask | IN_EXCL_UNLINK);
	if (number < 0) {
		/* Without one of the other trees' there are more conflicts, and that is all. */
		if (tree == WATCH_HOST && !watches->failure)
			watches->failure = errno;
		return -1;
	}
	struct watched_dir *known = find_watched(watches, number);
	if (known)
		replace_text(&known->path, xstrdup(path));
	else
		vec_push(&watches->dirs, (struct watched_dir){ number, tree, xstrdup(path) });
	return 0;
}

void dir_watches_remove(struct dir_watches *watches, enum watched_tree tree, const char *path)
{
	vec_each(dir, &watches->dirs)
		if (dir->tree == tree && dir->path && path_within(dir->path, path))
			inotify_rm_watch(watches->inotify, dir->number);
}

static void drop_watched(struct dir_watches *watches, struct watched_dir *dropped)
{
	replace_text(&dropped->path, NULL);
	if (++watches->gone < watches->dirs.len / 2)
		return;
	size_t kept = 0;
	vec_each(dir, &watches->dirs)
		if (dir->path)
			watches->dirs.items[kept++] = *dir;
	watches->dirs.len = kept;
	watches->gone = 0;
}

void dir_watches_read(struct dir_watches *watches, dir_event_handler *handler, void *context)
{
	enum { BATCH_LIMIT = 64 };
	_Alignas(struct inotify_event) char batch[16384];
	ssize_t got;
	for (int i = 0; i < BATCH_LIMIT && (got = read(watches->inotify, batch, sizeof(batch))) > 0; i++) {
		for (ssize_t at = 0; at < got;) {
			const struct inotify_event *event = (const void *)(batch + at);
			const char *name = batch + at + sizeof(*event);
			at += (ssize_t)(sizeof(*event) + event->len);
			struct watched_dir *dir = find_watched(watches, event->wd);
			AUTO_FREE char *path = dir && dir->path && event->len ? path_join(dir->path, name) : NULL;
			if (path || (event->mask & IN_Q_OVERFLOW))
				handler(context, dir ? dir->tree : WATCH_HOST, path, event->mask);
			else if (dir && dir->path && (event->mask & IN_IGNORED))
				drop_watched(watches, dir);
		}
	}
}

void dir_watches_free(struct dir_watches *watches)
{
	close_fd(&watches->inotify);
	vec_each(dir, &watches->dirs)
		free(dir->path);
	free(watches->dirs.items);
}

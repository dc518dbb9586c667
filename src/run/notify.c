#include "run/notify.h"

#include <errno.h>
#include <malloc.h>
#include <sys/inotify.h>

#include "base/path.h"
#include "sys/file.h"
#include "sys/tree.h"

enum {
	ARRIVALS = IN_CREATE | IN_MOVED_TO,
	DEPARTURES = IN_DELETE | IN_MOVED_FROM,
	/* A write through a mapping raises nothing until the file is closed. */
	EDITS = IN_MODIFY | IN_ATTRIB | IN_CLOSE_WRITE,
};

static void plan_visit(struct notify *notify, const char *path, bool arrived)
{
	vec_push(&notify->unvisited, (struct unvisited_dir){ xstrdup(path), arrived });
}

void notify_start(struct notify *notify)
{
	notify->inotify = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
	if (notify->inotify < 0)
		notify->failure = errno;
	else
		plan_visit(notify, "", false);
}

static int by_number(const void *a, const void *b)
{
	return ((const struct watched_dir *)a)->number - ((const struct watched_dir *)b)->number;
}

static struct watched_dir *find_watched(const struct notify *notify, int number)
{
	struct watched_dir wanted = { .number = number };
	return notify->watched.len
		       ? bsearch(&wanted, notify->watched.items, notify->watched.len, sizeof(wanted), by_number)
		       : NULL;
}

/* Numbers only grow. A directory that has moved keeps its own. */
static int add_watch(struct notify *notify, int dir, const char *path)
{
	AUTO_FREE char *link = fd_path(dir);
	int number = inotify_add_watch(notify->inotify, link, ARRIVALS | DEPARTURES | EDITS | IN_EXCL_UNLINK);
	if (number < 0) {
		notify->failure = errno;
		return -1;
	}
	struct watched_dir *known = find_watched(notify, number);
	if (known)
		replace_text(&known->path, xstrdup(path));
	else
		vec_push(&notify->watched, (struct watched_dir){ number, xstrdup(path) });
	return 0;
}

static void drop_watched(struct notify *notify, struct watched_dir *dropped)
{
	replace_text(&dropped->path, NULL);
	if (++notify->gone < notify->watched.len / 2)
		return;
	size_t kept = 0;
	vec_each(dir, &notify->watched)
		if (dir->path)
			notify->watched.items[kept++] = *dir;
	notify->watched.len = kept;
	notify->gone = 0;
}

static void note_arrival(struct notify *notify, const char *path, unsigned kinds)
{
	refresh_suspect(notify->refresh, path, SUSPECT_NAME | kinds);
	if (notify->census)
		census_add(notify->census, path);
}

static void visit_entry(struct notify *notify, int dir, const char *path, bool arrived)
{
	struct stat status;
	if (file_status(dir, path_name(path), &status) < 0 || !status.st_mode)
		return;
	struct identity is = identity_of(&status);
	if (arrived || changed_since(is.ctime, notify->start))
		note_arrival(notify, path, 0);
	if (S_ISDIR(is.mode))
		plan_visit(notify, path, arrived || moved_since(&is, notify->start));
}

/* The watch comes first, so that a change is either heard of or found. */
static void visit(struct notify *notify, struct unvisited_dir place)
{
	AUTO(strv) names = { 0 };
	struct stat status;
	AUTO_FD int dir = dir_walk(notify->root, place.path, false);
	if (dir < 0 || add_watch(notify, dir, place.path) < 0 || dir_list(dir, &names) < 0 ||
	    fstat(dir, &status) < 0)
		return;

	if (!place.arrived && changed_since(nanoseconds(status.st_ctim), notify->start)) {
		AUTO_FREE char *unknown = path_join(place.path, ".");
		refresh_suspect(notify->refresh, unknown, SUSPECT_NAME | SUSPECT_UNSEEN);
	}
	vec_each(name, &names) {
		if (*notify->stop)
			return;
		AUTO_FREE char *path = path_join(place.path, *name);
		visit_entry(notify, dir, path, place.arrived);
	}
}

static void forget_unvisited(struct notify *notify)
{
	while (notify->visited < notify->unvisited.len)
		free(notify->unvisited.items[notify->visited++].path);
	free(take_ptr(&notify->unvisited.items));
	notify->unvisited.len = notify->unvisited.capacity = notify->visited = 0;
}

bool notify_visit(struct notify *notify)
{
	enum { AT_ONCE = 16 };
	if (!notify->unvisited.len)
		return false;
	for (int i = 0; i < AT_ONCE && notify->visited < notify->unvisited.len && !*notify->stop; i++) {
		struct unvisited_dir place = notify->unvisited.items[notify->visited++];
		visit(notify, place);
		free(place.path);
	}
	if (notify->visited < notify->unvisited.len || *notify->stop)
		return true;
	forget_unvisited(notify);
	malloc_trim(0);
	return false;
}

static void take_event(struct notify *notify, const struct inotify_event *event, const char *name)
{
	if (event->mask & IN_Q_OVERFLOW) {
		notify->overflowed = true;
		plan_visit(notify, "", false);
	}
	struct watched_dir *dir = find_watched(notify, event->wd);
	if (dir && dir->path && (event->mask & IN_IGNORED))
		drop_watched(notify, dir);
	if (!dir || !event->len || !dir->path)
		return;

	/* All that a directory holds moves with it, unannounced. */
	bool is_dir = event->mask & IN_ISDIR;
	unsigned unseen = is_dir && (event->mask & IN_MOVE) ? SUSPECT_UNSEEN : 0;
	AUTO_FREE char *path = path_join(dir->path, name);
	if (event->mask & ARRIVALS)
		note_arrival(notify, path, unseen);
	else
		refresh_suspect(notify->refresh, path, event->mask & DEPARTURES ? SUSPECT_NAME | unseen : 0);

	/* A change of mode may have opened a directory that could not be watched. */
	if (is_dir && (event->mask & (ARRIVALS | IN_ATTRIB)))
		plan_visit(notify, path, event->mask & ARRIVALS);
}

void notify_read(struct notify *notify)
{
	enum { BATCH_LIMIT = 64 };
	_Alignas(struct inotify_event) char batch[16384];
	ssize_t got;
	for (int i = 0; i < BATCH_LIMIT && (got = read(notify->inotify, batch, sizeof(batch))) > 0; i++) {
		for (ssize_t at = 0; at < got;) {
			const struct inotify_event *event = (const void *)(batch + at);
			take_event(notify, event, batch + at + sizeof(*event));
			at += (ssize_t)(sizeof(*event) + event->len);
		}
	}
}

bool notify_saw_all(const struct notify *notify)
{
	return !notify->failure && !notify->overflowed && !notify->unvisited.len;
}

void notify_free(struct notify *notify)
{
	forget_unvisited(notify);
	vec_each(dir, &notify->watched)
		free(dir->path);
	free(notify->watched.items);
}

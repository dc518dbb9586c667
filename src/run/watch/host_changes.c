#include "run/watch/host_changes.h"

#include <malloc.h>
#include <sys/inotify.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "sync/files/content.h"

enum {
	ARRIVALS = IN_CREATE | IN_MOVED_TO,
	DEPARTURES = IN_DELETE | IN_MOVED_FROM,
	/* A write through a mapping raises nothing until the file is closed. */
	EDITS = IN_MODIFY | IN_ATTRIB | IN_CLOSE_WRITE,
	EVENTS = ARRIVALS | DEPARTURES | EDITS,
};

static void plan_visit(struct host_changes *notify, const char *path, bool arrived)
{
	vec_push(&notify->unvisited, (struct unvisited_dir){ xstrdup(path), arrived });
}

void host_changes_start(struct host_changes *notify)
{
	plan_visit(notify, "", false);
}

static void visit_entry(struct host_changes *notify, int dir, const struct stat_data *parent, const char *path,
			bool arrived)
{
	struct stat status;
	if (file_status(dir, path_name(path), &status) < 0 || !status.st_mode)
		return;
	struct stat_data is = stat_data_of(&status);
	bool may_be_new = S_ISDIR(is.mode) && stat_data_may_have_moved(&is, parent, notify->start);
	bool changed = arrived || changed_since(is.ctime, notify->start);
	ref_bases_watch_notify(notify->refs, path, changed);
	if (changed)
		invalidate_suspect(notify->refresh, path,
				   SUSPECT_NAME | (may_be_new && !arrived ? SUSPECT_MOVED : 0));
	/* The host may have closed a directory before it was visited, on changes that cannot be found any more. */
	if (changed && S_ISDIR(is.mode) && faccessat(dir, path_name(path), R_OK | X_OK, AT_EACCESS) < 0)
		invalidate_suspect(notify->refresh, path, SUSPECT_BELOW);
	/* A change of its entries sets both times; a rename sets only ctime. */
	if (S_ISDIR(is.mode))
		plan_visit(notify, path, arrived || (may_be_new && is.ctime != is.mtime));
}

/* The watch comes first, so that a change is either heard of or found. */
static void visit(struct host_changes *notify, struct unvisited_dir place)
{
	AUTO(strv) names = { 0 };
	struct stat status;
	AUTO_FD int dir = dir_walk(notify->root, place.path, false);
	if (dir < 0 || dir_watch_add(notify->watches, dir, WATCH_HOST, place.path, EVENTS) < 0 ||
	    dir_list(dir, &names) < 0 || fstat(dir, &status) < 0)
		return;

	struct stat_data is = stat_data_of(&status);
	if (!place.arrived && changed_since(is.ctime, notify->start)) {
		AUTO_FREE char *unknown = path_join(place.path, ".");
		invalidate_suspect(notify->refresh, unknown, SUSPECT_NAME | SUSPECT_BELOW);
	}
	vec_each(name, &names) {
		if (*notify->stop)
			return;
		AUTO_FREE char *path = path_join(place.path, *name);
		visit_entry(notify, dir, &is, path, place.arrived);
	}
}

static void forget_unvisited(struct host_changes *notify)
{
	while (notify->visited < notify->unvisited.len)
		free(notify->unvisited.items[notify->visited++].path);
	free(take_ptr(&notify->unvisited.items));
	notify->unvisited.len = notify->unvisited.capacity = notify->visited = 0;
}

bool host_changes_visit(struct host_changes *notify)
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

void host_changes_hear(struct host_changes *notify, const char *path, uint32_t mask)
{
	ref_bases_watch_notify(notify->refs, path, true);

	/* All that a directory holds moves with it, unannounced. */
	bool is_dir = mask & IN_ISDIR;
	unsigned below = is_dir && (mask & IN_MOVE) ? SUSPECT_BELOW | SUSPECT_MOVED : 0;
	invalidate_suspect(notify->refresh, path, mask & (ARRIVALS | DEPARTURES) ? SUSPECT_NAME | below : 0);

	/* A change of mode may have opened a directory that could not be watched. */
	if (is_dir && (mask & (ARRIVALS | IN_ATTRIB)))
		plan_visit(notify, path, mask & ARRIVALS);
}

void host_changes_free(struct host_changes *notify)
{
	forget_unvisited(notify);
}

#include "run/watch/host_changes.h"

#include <malloc.h>
#include <sys/inotify.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "state/redacted.h"
#include "sync/files/content.h"
#include "sync/secrets/redacted_layer.h"

enum {
	ARRIVALS = IN_CREATE | IN_MOVED_TO,
	DEPARTURES = IN_DELETE | IN_MOVED_FROM,
	/* A write through a mapping raises nothing until the file is closed. */
	EDITS = IN_MODIFY | IN_ATTRIB | IN_CLOSE_WRITE,
	EVENTS = ARRIVALS | DEPARTURES | EDITS,
};

static void queue_scan(struct host_changes *self, const char *path, bool arrived)
{
	vec_push(&self->queue, (struct queued_dir){ xstrdup(path), arrived });
}

/* This precedes the invalidation, so that the overlay finds the new copy when it looks again. */
static void redact_again(struct host_changes *self, const char *path, bool is_dir)
{
	struct redacted_layer *layer = self->invalidator->live->overlay->redacted;
	AUTO(strv) changed = { 0 };
	if (layer)
		redacted_layer_follow(layer, path, is_dir, &changed);
	vec_each(other, &changed)
		invalidate_path(self->invalidator, *other, STALE_NAME);
}

static void notify(struct host_changes *self, const char *path)
{
	index_watch_notify(self->index, path);
	catch_up_notify(self->catch_up, self->invalidator->live->overlay, self->upper, path, &self->ignored);
}

void host_changes_start(struct host_changes *self)
{
	queue_scan(self, "", false);
}

static void scan_entry(struct host_changes *self, int dir, const struct stat_data *parent, const char *path,
		       bool arrived)
{
	struct stat status;
	if (file_status(dir, path_name(path), &status) < 0 || !status.st_mode)
		return;
	struct stat_data is = stat_data_of(&status);
	bool may_be_new = S_ISDIR(is.mode) && stat_data_may_have_moved(&is, parent, self->start);
	bool changed = arrived || changed_since(is.ctime, self->start);
	ref_bases_watch_notify(self->refs, path, changed);
	if (changed || redacted_is_dotenv(self->root, path) || text_ends_with(path, ".lock"))
		redact_again(self, path, S_ISDIR(is.mode));
	if (changed)
		notify(self, path);
	if (changed)
		invalidate_path(self->invalidator, path, STALE_NAME | (may_be_new && !arrived ? STALE_MOVED : 0));
	/* The host may have closed a directory before it was scanned, on changes that cannot be found any more. */
	if (changed && S_ISDIR(is.mode) && faccessat(dir, path_name(path), R_OK | X_OK, AT_EACCESS) < 0)
		invalidate_path(self->invalidator, path, STALE_BELOW);
	/* A change of its entries sets both times; a rename sets only ctime. */
	if (S_ISDIR(is.mode))
		queue_scan(self, path, arrived || (may_be_new && is.ctime != is.mtime));
}

/* The watch comes first, so that a change is either reported or found. */
static void scan_dir(struct host_changes *self, struct queued_dir place)
{
	AUTO(strv) names = { 0 };
	struct stat status;
	AUTO_FD int dir = dir_walk(self->root, place.path, false);
	if (dir < 0 || dir_watch_add(self->watches, dir, WATCH_HOST, place.path, EVENTS) < 0 ||
	    dir_list(dir, &names) < 0 || fstat(dir, &status) < 0)
		return;

	struct stat_data is = stat_data_of(&status);
	if (!place.arrived && changed_since(is.ctime, self->start)) {
		AUTO_FREE char *unknown = path_join(place.path, ".");
		invalidate_path(self->invalidator, unknown, STALE_NAME | STALE_BELOW);
	}
	vec_each(name, &names) {
		if (*self->stop)
			return;
		AUTO_FREE char *path = path_join(place.path, *name);
		scan_entry(self, dir, &is, path, place.arrived);
	}
}

void host_changes_free(struct host_changes *self)
{
	ignore_cache_free(&self->ignored);
	while (self->scanned < self->queue.len)
		free(self->queue.items[self->scanned++].path);
	free(take_ptr(&self->queue.items));
	self->queue.len = self->queue.capacity = self->scanned = 0;
}

bool host_changes_scan(struct host_changes *self)
{
	enum { AT_ONCE = 16 };
	if (!self->queue.len)
		return false;
	for (int i = 0; i < AT_ONCE && self->scanned < self->queue.len && !*self->stop; i++) {
		struct queued_dir place = self->queue.items[self->scanned++];
		scan_dir(self, place);
		free(place.path);
	}
	if (self->scanned < self->queue.len || *self->stop)
		return true;
	host_changes_free(self);
	/* A scan does not come across what the host has deleted. */
	redact_again(self, "", true);
	malloc_trim(0);
	return false;
}

void host_changes_on_event(struct host_changes *self, const char *path, uint32_t mask)
{
	ref_bases_watch_notify(self->refs, path, true);
	redact_again(self, path, mask & IN_ISDIR);
	notify(self, path);

	/* All that a directory holds moves with it, unannounced. */
	bool is_dir = mask & IN_ISDIR;
	unsigned below = is_dir && (mask & IN_MOVE) ? STALE_BELOW | STALE_MOVED : 0;
	invalidate_path(self->invalidator, path, mask & (ARRIVALS | DEPARTURES) ? STALE_NAME | below : 0);

	/* A change of mode may have opened a directory that could not be watched. */
	if (is_dir && (mask & (ARRIVALS | IN_ATTRIB)))
		queue_scan(self, path, mask & ARRIVALS);
}

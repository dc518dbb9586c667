#include "run/watch/index_watch.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <unistd.h>

#include "base/path.h"
#include "base/sys/clock.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"

enum { PAUSE_MILLISECONDS = 15, TRIES = 200 };

struct index_watch index_watch_open(const struct live_overlay *live, int upper, struct catch_up *catch_up)
{
	vec_each(project, catch_up->child.projects)
		if (catch_up->heard >= 0 && project->start_index >= 0 &&
		    live->overlay->sandbox == &project_git_layer(project)->sandbox)
			return (struct index_watch){ live, upper, catch_up, project,
						     project_git_path(project, project->location.own, "index") };
	return (struct index_watch){ 0 };
}

static bool layer_has(const struct index_watch *self, const char *suffix)
{
	struct stat status;
	AUTO_FREE char *path = xasprintf("%s%s", self->path, suffix);
	AUTO(cursor) upper = CURSOR(self->upper);
	return layer_stat(self->live->overlay->engine, cursor_parent(&upper, path, false), path_name(path),
			  &status) == LAYER_PRESENT;
}

void index_watch_notify(struct index_watch *self, const char *path)
{
	if (!same_text(path, self->path) || layer_has(self, ""))
		return;
	self->tries_left = TRIES;
	self->due = clock_earlier(self->due, clock_milliseconds() + PAUSE_MILLISECONDS);
}

static bool overlay_shows(const struct index_watch *self, int index)
{
	struct stat inside;
	struct stat host;
	AUTO_FD int shown = open_beneath(self->live->root, self->path, O_PATH, RESOLVE_NO_XDEV);
	return shown >= 0 && fstat(shown, &inside) == 0 && fstat(index, &host) == 0 &&
	       nanoseconds(inside.st_ctim) == nanoseconds(host.st_ctim);
}

/*
 * Git reads or verifies the index once it has the lock, which it then renames. So if neither is in the layer, in
 * that order, after the overlay has shown the new version, no git inside goes by an older one.
 */
static bool follow(const struct index_watch *self)
{
	AUTO_FREE char *path = path_join(self->project->location.own, "index");
	AUTO_FD int index = file_open_regular(AT_FDCWD, path);
	bool is_safe = index >= 0 && overlay_shows(self, index) && !layer_has(self, ".lock");
	if (!layer_has(self, ""))
		return is_safe && dup3(index, self->project->start_index, O_CLOEXEC) >= 0;
	catch_up_request(self->catch_up);
	return true;
}

int64_t index_watch_work(struct index_watch *self)
{
	if (self->due && self->due <= clock_milliseconds())
		self->due = follow(self) || !--self->tries_left ? 0 : clock_milliseconds() + PAUSE_MILLISECONDS;
	return self->due;
}

void index_watch_free(struct index_watch *self)
{
	free(self->path);
}

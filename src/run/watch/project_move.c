#include "run/watch/project_move.h"

#include <sys/inotify.h>

#include "base/path.h"
#include "base/sys/clock.h"
#include "base/sys/file.h"
#include "base/text.h"

/* In milliseconds. Closing an inotify descriptor takes longer than a short run, which therefore gets none. */
enum { FIRST_CHECK = 300, UNWATCHED_INTERVAL = 2000 };

struct project_move project_move_open(const struct strv *paths, struct helpers *helpers)
{
	struct project_move self = { paths, helpers, .changes = -1, .due = clock_milliseconds() + FIRST_CHECK };
	vec_each(path, paths)
		vec_push(&self.dirs, open(*path, O_PATH | O_DIRECTORY | O_CLOEXEC));
	return self;
}

/* The caller frees it. NULL if the directory is deleted. */
static char *present_path(int dir)
{
	struct stat status;
	AUTO_FREE char *name = fd_path(dir);
	return fstat(dir, &status) == 0 && status.st_nlink ? link_read(AT_FDCWD, name) : NULL;
}

void project_move_check(struct project_move *self)
{
	vec_each(dir, &self->dirs) {
		const char *path = self->paths->items[dir - self->dirs.items];
		AUTO_FD int named = *dir < 0 ? -1 : open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
		if (*dir < 0 || fd_same_file(named, *dir))
			continue;
		AUTO_FREE char *now = present_path(*dir);
		if (now && !streq(now, path)) {
			helpers_warn(
				self->helpers,
				"%s has been moved to %s; this run goes on with that directory, and its changes "
				"belong there",
				path, now);
			continue;
		}
		helpers_warn(self->helpers,
			     "%s has been deleted or replaced, and this run no longer sees the host's files; its "
			     "changes are kept, so start it again",
			     path);
		close_fd(dir);
	}
}

/* A directory that is in use gets an event for its own move, but only its parent gets one for its deletion. */
static void watch_above(struct project_move *self, int dir)
{
	AUTO_FREE char *path = dir < 0 ? NULL : present_path(dir);
	for (int level = 0; path && !streq(path, "/"); level++, replace_text(&path, path_parent(path)))
		inotify_add_watch(self->changes, path,
				  IN_MASK_ADD | IN_MOVE_SELF | (level == 1 ? IN_DELETE | IN_MOVED_TO : 0));
}

static void on_event(void *data, struct event event)
{
	struct project_move *self = data;
	char events[4096];
	if (event.revents && read(self->changes, events, sizeof(events)) < 0)
		return;
	if (self->changes < 0)
		self->changes = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
	self->due = self->changes < 0 ? clock_milliseconds() + UNWATCHED_INTERVAL : 0;
	vec_each(dir, &self->dirs)
		watch_above(self, *dir);
	project_move_check(self);
}

void project_move_register(struct project_move *self, struct loop *loop)
{
	loop_add(loop, (struct handler){ on_event, self, &self->changes, &self->due });
}

void project_move_free(struct project_move *self)
{
	vec_free(&self->dirs, close_fd);
	close_fd(&self->changes);
}

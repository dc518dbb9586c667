#include "run/watch/project_move.h"

#include <sys/inotify.h>

#include "base/path.h"
#include "base/sys/clock.h"
#include "base/sys/file.h"
#include "base/text.h"

/* In milliseconds. Closing an inotify descriptor takes longer than a short run, which therefore gets none. */
enum { FIRST_LOOK = 300, UNWATCHED_INTERVAL = 2000 };

struct project_move project_move_note(const struct strv *paths)
{
	struct project_move self = { paths, .changes = -1 };
	for (size_t i = 0; paths && i < paths->len; i++)
		vec_push(&self.dirs, open(paths->items[i], O_PATH | O_DIRECTORY | O_CLOEXEC));
	self.due = paths ? clock_milliseconds() + FIRST_LOOK : 0;
	return self;
}

/* The caller frees it. NULL if the directory is deleted. */
static char *present_path(int dir)
{
	struct stat status;
	AUTO_FREE char *name = fd_path(dir);
	return fstat(dir, &status) == 0 && status.st_nlink ? link_read(AT_FDCWD, name) : NULL;
}

static void look(struct project_move *self, struct helpers *helpers)
{
	vec_each(dir, &self->dirs) {
		const char *path = self->paths->items[dir - self->dirs.items];
		AUTO_FD int named = *dir < 0 ? -1 : open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
		if (*dir < 0 || fd_same_file(named, *dir))
			continue;
		AUTO_FREE char *now = present_path(*dir);
		if (now && !streq(now, path)) {
			helpers_warn(
				helpers,
				"%s has been moved to %s; this run goes on with that directory, and its changes "
				"belong there",
				path, now);
			continue;
		}
		helpers_warn(helpers,
			     "%s has been deleted or replaced, and this run no longer sees the host's files; its "
			     "changes are kept, so start it again",
			     path);
		close_fd(dir);
	}
}

/* A directory that is in use hears of its own move, but only its parent hears of its deletion. */
static void watch_above(struct project_move *self, int dir)
{
	AUTO_FREE char *path = dir < 0 ? NULL : present_path(dir);
	for (int level = 0; path && !streq(path, "/"); level++, replace_text(&path, path_parent(path)))
		inotify_add_watch(self->changes, path,
				  IN_MASK_ADD | IN_MOVE_SELF | (level == 1 ? IN_DELETE | IN_MOVED_TO : 0));
}

struct pollfd project_move_watch(const struct project_move *self)
{
	return (struct pollfd){ .fd = self->changes, .events = POLLIN };
}

void project_move_attend(struct project_move *self, struct pollfd watched, struct helpers *helpers)
{
	char events[4096];
	if (watched.revents ? read(self->changes, events, sizeof(events)) < 0
			    : !self->due || clock_timeout(self->due))
		return;
	if (self->changes < 0)
		self->changes = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
	self->due = self->changes < 0 ? clock_milliseconds() + UNWATCHED_INTERVAL : 0;
	vec_each(dir, &self->dirs)
		watch_above(self, *dir);
	look(self, helpers);
}

void project_move_finish(struct project_move *self, struct helpers *helpers)
{
	look(self, helpers);
}

void project_move_free(struct project_move *self)
{
	vec_each(dir, &self->dirs)
		close_fd(dir);
	free(self->dirs.items);
	close_fd(&self->changes);
}

#include "run/watch/head_copy.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/inotify.h>

#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"

/* The kernel engine's layer has a watch already. */
static bool needs_watch(const struct invalidator *invalidator)
{
	return invalidator->live->overlay->engine == ENGINE_FUSE;
}

struct head_copy head_copy_open(const struct project *project, struct dir_watches *watches,
				const struct invalidator *invalidator, int upper)
{
	char *path = project ? project_git_path(project, project->location.own, "HEAD") : NULL;
	if (path && needs_watch(invalidator))
		dir_watch_add(watches, upper, WATCH_UPPER, "", IN_CREATE | IN_MOVED_TO);
	return (struct head_copy){ watches, invalidator, upper, path, project && project->git.sandbox.project };
}

void head_copy_work(struct head_copy *self)
{
	if (!self->path || (!self->is_due && dir_is_empty(self->upper) != 0) ||
	    invalidate_is_pending(self->invalidator, self->path))
		return;
	const struct live_overlay *live = self->invalidator->live;
	if (!layer_covers(live->overlay->engine, self->upper, self->path))
		close_fd(&(int){ open_beneath(live->root, self->path, O_WRONLY | O_NONBLOCK, RESOLVE_NO_XDEV) });
	replace_text(&self->path, NULL);
	if (needs_watch(self->invalidator))
		dir_watches_remove(self->watches, WATCH_UPPER, "");
}

void head_copy_free(struct head_copy *self)
{
	free(self->path);
}

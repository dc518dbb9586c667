#include "run/watch/invalidate.h"

#include <errno.h>
#include <linux/openat2.h>
#include <sys/param.h>

#include "base/path.h"
#include "base/sys/clock.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "sandbox/overlay/fuse_adapter.h"
#include "state/hide_patterns.h"
#include "state/redacted.h"

enum {
	/* Forgetting costs the sandbox its caches, so a host that keeps writing is followed less closely. */
	LEAST_PAUSE = 10,
	MOST_PAUSE = 200,
	MOST_RETRY_PAUSE = 5000,
};

static bool is_fuse(const struct invalidator *self)
{
	return self->live->overlay->engine == ENGINE_FUSE;
}

static bool is_hidden(const struct invalidator *self, const char *path, bool is_dir)
{
	const struct strv *patterns = self->live->overlay->hidden;
	return patterns && hidden_covers(patterns, path, is_dir);
}

static struct stale_path *find_stale(const struct invalidator *self, const char *path)
{
	return set_find(&self->by_path, &path, compare_strings);
}

void invalidate_path(struct invalidator *self, const char *path, unsigned kinds)
{
	struct stale_path *stale = find_stale(self, path);
	if (!stale) {
		size_t size = strlen(path) + 1;
		stale = xcalloc(1, sizeof(*stale) + size);
		stale->path = memcpy(stale + 1, path, size);
		vec_push(&self->pending, stale);
		set_add(&self->by_path, stale, compare_strings);
	}
	*stale = (struct stale_path){ stale->path, stale->kinds | kinds };
	self->is_gathering = true;
}

bool invalidate_has_path(const struct invalidator *self, const char *path)
{
	return find_stale(self, path);
}

bool invalidate_is_pending(const struct invalidator *self, const char *path)
{
	if (invalidate_has_path(self, path))
		return true;
	AUTO_FREE char *above = xstrdup(path);
	for (char *slash; (slash = strrchr(above, '/'));) {
		*slash = '\0';
		const struct stale_path *stale = find_stale(self, above);
		if (stale && (stale->kinds & STALE_MOVED))
			return true;
	}
	return false;
}

/* What the sandbox made of the overlay is hostile: no link is followed, and no other mount is entered. */
static int open_inside(const struct invalidator *self, const char *path, int flags)
{
	return open_beneath(self->live->root, path, flags, RESOLVE_NO_XDEV);
}

static int open_parent_inside(const struct invalidator *self, const char *path)
{
	AUTO_FREE char *parent = path_parent(path);
	return open_inside(self, parent, O_PATH | O_DIRECTORY);
}

static bool sandbox_has_own(const struct overlay *overlay, const char *path)
{
	AUTO_FREE char *upper = path_join(overlay->dir, "upper");
	AUTO_FD int dir = dir_open(AT_FDCWD, upper);
	return layer_covers(overlay->engine, dir, path);
}

static void announce(int entry)
{
	AUTO_FREE char *link = entry < 0 ? NULL : fd_path(entry);
	if (link)
		utimensat(AT_FDCWD, link, (struct timespec[]){ { .tv_nsec = UTIME_OMIT }, ANNOUNCEMENT }, 0);
}

/*
 * Before it makes a name, the kernel looks it up anew, whatever it remembers. A link from another mount then fails,
 * with nothing changed. libfuse's own way can deadlock with a request that waits.
 */
static void look_up_again(struct invalidator *self, const struct stale_path *stale)
{
	struct statx status;
	AUTO_FD int parent = open_parent_inside(self, stale->path);
	if (parent >= 0 && linkat(self->project, ".", parent, path_name(stale->path), 0) < 0 && errno != EACCES) {
		if (stale->kinds & STALE_NAME)
			statx(parent, "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &status);
		return;
	}
	/* Its directory is closed, or the sandbox has moved that away and may move it back. */
	self->must_forget |= errno == EACCES || file_exists(self->project, stale->path);
}

/* A watcher looks as soon as it hears, so it hears last. What is gone is announced by its old entry. */
static void look_up_and_announce(struct invalidator *self, const struct stale_path *stale)
{
	bool is_heard = !strstr(stale->path, ".git/objects/") && !sandbox_has_own(self->live->overlay, stale->path);
	AUTO_FD int old = is_heard ? open_inside(self, stale->path, O_PATH) : -1;
	look_up_again(self, stale);
	AUTO_FD int new = is_heard ? open_inside(self, stale->path, O_PATH) : -1;
	AUTO_FD int parent = is_heard && (stale->kinds & STALE_NAME) ? open_parent_inside(self, stale->path) : -1;
	if (!fd_same_file(old, new))
		announce(old);
	announce(new);
	announce(parent);
}

static bool means_missing(int code)
{
	return code == ENOENT || code == ENOTDIR || code == ELOOP;
}

int invalidate_open_copy(const struct invalidator *self, const char *path, int flags)
{
	AUTO_FREE char *layer = path_join(self->live->overlay->dir, REDACTED_LAYER);
	AUTO_FD int dir = dir_open(AT_FDCWD, layer);
	return dir < 0 ? -1 : open_beneath(dir, path, flags, 0);
}

/* What the overlay has below its upper layer. */
static int open_lower(const struct invalidator *self, const char *path)
{
	struct stat status;
	AUTO_FD int copy = invalidate_open_copy(self, path, O_PATH);
	if (copy < 0 || fstat(copy, &status) < 0)
		return open_beneath(self->project, path, O_PATH, 0);
	errno = ENOENT;
	return layer_is_whiteout(&status) ? -1 : take_fd(&copy);
}

/*
 * A directory that is in use keeps the layers that it was found in, and so goes on showing a real file whose copy
 * has come later. There the copy is written over it through the overlay.
 */
static void cover_real_file(const struct invalidator *self, const char *path)
{
	struct stat inside;
	struct stat real;
	AUTO(buf) text = { 0 };
	AUTO_FD int copy = invalidate_open_copy(self, path, O_RDONLY | O_NONBLOCK);
	AUTO_FD int parent = copy < 0 ? -1 : open_parent_inside(self, path);
	const char *name = path_name(path);
	if (parent < 0 || file_status(parent, name, &inside) < 0 || file_status(self->project, path, &real) < 0 ||
	    !S_ISREG(inside.st_mode) || inside.st_ino != real.st_ino || read_all(copy, (size_t)-1, &text) < 0 ||
	    file_replace(parent, name, text.data, text.len, false) < 0)
		return;
	AUTO_FD int written = file_open_regular(parent, name);
	if (written >= 0)
		fchmod(written, real.st_mode & ACCESSPERMS);
}

/* Whether the kernel engine shows at path what the host has there, or no look can tell. */
static bool agrees(const struct invalidator *self, const char *path)
{
	AUTO_FD int ours = open_inside(self, path, O_PATH);
	if (ours < 0 && !means_missing(errno))
		return true;
	AUTO_FD int theirs = open_lower(self, path);
	if (theirs < 0 || ours < 0)
		return theirs < 0 && (ours < 0 || !means_missing(errno));

	/* Replacing an entry can give it and its successor the same ctime. */
	struct stat inside;
	struct stat host;
	return fstat(ours, &inside) == 0 && fstat(theirs, &host) == 0 && inside.st_nlink &&
	       inside.st_mode == host.st_mode && inside.st_ctim.tv_sec == host.st_ctim.tv_sec &&
	       inside.st_ctim.tv_nsec == host.st_ctim.tv_nsec;
}

/* What the host has made under a hidden name is deleted in the overlay, which leaves a whiteout. */
static void hide_new_entry(const struct invalidator *self, const char *path, int depth)
{
	AUTO_FD int entry =
		depth > TREE_DEPTH_LIMIT || !is_hidden(self, path, true) ? -1 : open_inside(self, path, O_PATH);
	struct stat status;
	if (entry < 0 || fstat(entry, &status) < 0 || !is_hidden(self, path, S_ISDIR(status.st_mode)) ||
	    (!S_ISDIR(status.st_mode) && sandbox_has_own(self->live->overlay, path)))
		return;
	AUTO_FD int theirs = open_beneath(self->project, path, O_PATH, 0);
	AUTO_FD int dir = theirs < 0 ? -1 : dir_open(entry, ".");
	AUTO(strv) names = { 0 };
	if (dir >= 0)
		dir_list(dir, &names);
	vec_each(name, &names) {
		AUTO_FREE char *below = path_join(path, *name);
		hide_new_entry(self, below, depth + 1);
	}
	AUTO_FD int parent = theirs < 0 ? -1 : open_parent_inside(self, path);
	if (parent >= 0)
		unlinkat(parent, path_name(path), S_ISDIR(status.st_mode) ? AT_REMOVEDIR : 0);
}

static int64_t retry_pause(unsigned tries)
{
	int64_t pause = LEAST_PAUSE;
	while (tries-- && pause < MOST_RETRY_PAUSE)
		pause += pause / 2;
	return MIN(pause, MOST_RETRY_PAUSE);
}

/*
 * Returns whether it stays stale. The kernel engine's stat() passes through and says nothing of the mode that it
 * goes by, so there the first try only has it forget.
 */
static bool try_invalidate(struct invalidator *self, const struct stale_path *stale)
{
	if (*self->stop)
		return true;
	if (is_fuse(self))
		look_up_and_announce(self, stale);
	if (is_fuse(self) || self->failure)
		return false;
	if (!stale->tries || self->must_keep)
		return true;
	if (streq(path_name(stale->path), "."))
		return false;
	bool has_own = sandbox_has_own(self->live->overlay, stale->path);
	if (!has_own && !agrees(self, stale->path)) {
		cover_real_file(self, stale->path);
		return true;
	}
	hide_new_entry(self, stale->path, 0);
	if (!has_own)
		strv_add(&self->shown, stale->path);
	return false;
}

/* Returns whether a batch is due now. */
static bool schedule_batch(struct invalidator *self, int64_t now)
{
	if (self->is_gathering && !self->batch_due) {
		bool busy = self->last_batch && now - self->last_batch < MOST_PAUSE;
		self->pause = busy ? MIN(2 * self->pause, MOST_PAUSE) : LEAST_PAUSE;
		self->batch_due = now + self->pause;
	}
	if (!self->batch_due || self->batch_due > now)
		return false;
	self->is_gathering = false;
	self->batch_due = 0;
	self->last_batch = now;
	return true;
}

int64_t invalidate_work(struct invalidator *self, int64_t now)
{
	bool has_batch = schedule_batch(self, now);
	if (!has_batch && (!self->retry_due || self->retry_due > now))
		return clock_earlier(self->batch_due, self->retry_due);

	size_t kept = 0;
	self->must_forget = false;
	self->retry_due = 0;
	vec_each(item, &self->pending) {
		struct stale_path *stale = *item;
		bool is_due = stale->due ? stale->due <= now : has_batch;
		self->must_forget |= is_due && !stale->tries && (stale->kinds & STALE_BELOW);
		if (is_due && !try_invalidate(self, stale)) {
			set_remove(&self->by_path, stale, compare_strings);
			free(stale);
			continue;
		}
		if (is_due)
			stale->due = now + (self->must_keep ? MOST_PAUSE : retry_pause(stale->tries));
		stale->tries += is_due && !(self->must_keep && stale->tries);
		self->must_forget |= is_due;
		self->retry_due = clock_earlier(self->retry_due, stale->due);
		self->pending.items[kept++] = stale;
	}
	self->pending.len = kept;
	if (self->must_forget && !self->failure && overlay_forget_names(self->live) < 0)
		self->failure = errno;
	return clock_earlier(self->batch_due, self->retry_due);
}

void invalidate_free(struct invalidator *self)
{
	set_free(&self->by_path);
	free(self->pending.items);
	strv_free(&self->shown);
}

#include "run/watch/invalidate.h"

#include <errno.h>
#include <linux/openat2.h>
#include <sys/param.h>

#include "base/path.h"
#include "base/sys/clock.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "state/hide_patterns.h"

enum {
	/* Forgetting costs the sandbox its caches, so a host that keeps writing is followed less closely. */
	LEAST_PAUSE = 10,
	MOST_PAUSE = 200,
	MOST_RETRY_PAUSE = 5000,
};

static bool is_fuse(const struct invalidate *refresh)
{
	return refresh->live->overlay->engine == ENGINE_FUSE;
}

static bool is_hidden(const struct invalidate *refresh, const char *path, bool is_dir)
{
	const struct strv *patterns = refresh->live->overlay->hidden;
	return patterns && hidden_covers(patterns, path, is_dir);
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(((const struct suspect *)a)->path, ((const struct suspect *)b)->path);
}

static struct suspect *find_suspect(const struct invalidate *refresh, const char *path)
{
	return set_find(&refresh->by_path, &(struct suspect){ (char *)path }, compare_paths);
}

void invalidate_suspect(struct invalidate *refresh, const char *path, unsigned kinds)
{
	struct suspect *suspect = find_suspect(refresh, path);
	if (!suspect) {
		size_t size = strlen(path) + 1;
		suspect = xcalloc(1, sizeof(*suspect) + size);
		suspect->path = memcpy(suspect + 1, path, size);
		vec_push(&refresh->suspects, suspect);
		set_add(&refresh->by_path, suspect, compare_paths);
	}
	*suspect = (struct suspect){ suspect->path, suspect->kinds | kinds };
	refresh->is_gathering = true;
}

bool invalidate_is_due(const struct invalidate *refresh, const char *path)
{
	if (find_suspect(refresh, path))
		return true;
	AUTO_FREE char *above = xstrdup(path);
	for (char *slash; (slash = strrchr(above, '/'));) {
		*slash = '\0';
		const struct suspect *suspect = find_suspect(refresh, above);
		if (suspect && (suspect->kinds & SUSPECT_MOVED))
			return true;
	}
	return false;
}

/* What the sandbox made of the overlay is hostile: no link is followed, and no other mount is entered. */
static int open_inside(const struct invalidate *refresh, const char *path, int flags)
{
	return open_beneath(refresh->live->root, path, flags, RESOLVE_NO_XDEV);
}

static int open_parent_inside(const struct invalidate *refresh, const char *path)
{
	AUTO_FREE char *parent = path_parent(path);
	return open_inside(refresh, parent, O_PATH | O_DIRECTORY);
}

/*
 * Before it makes a name, the kernel looks it up anew, whatever it remembers. A link from another mount then fails,
 * with nothing changed. libfuse's own way can deadlock with a request that waits.
 */
static void look_up_again(struct invalidate *refresh, const struct suspect *suspect)
{
	struct statx status;
	AUTO_FD int parent = open_parent_inside(refresh, suspect->path);
	if (parent >= 0 && linkat(refresh->project, ".", parent, path_name(suspect->path), 0) < 0 &&
	    errno != EACCES) {
		if (suspect->kinds & SUSPECT_NAME)
			statx(parent, "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &status);
		return;
	}
	/* Its directory is closed, or the sandbox has moved that away and may move it back. */
	refresh->must_forget |= errno == EACCES || file_exists(refresh->project, suspect->path);
}

static bool means_missing(int code)
{
	return code == ENOENT || code == ENOTDIR || code == ELOOP;
}

static bool sandbox_has_own(const struct overlay *overlay, const char *path)
{
	AUTO_FREE char *upper = path_join(overlay->dir, "upper");
	AUTO_FD int dir = dir_open(AT_FDCWD, upper);
	return layer_covers(overlay->engine, dir, path);
}

/* Whether the kernel engine shows at path what the host has there, or no look can tell. */
static bool agrees(const struct invalidate *refresh, const char *path)
{
	AUTO_FD int ours = open_inside(refresh, path, O_PATH);
	if (ours < 0 && !means_missing(errno))
		return true;
	AUTO_FD int theirs = open_beneath(refresh->project, path, O_PATH, 0);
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
static void conceal(const struct invalidate *refresh, const char *path, int depth)
{
	AUTO_FD int entry = depth > TREE_DEPTH_LIMIT || !is_hidden(refresh, path, true)
				    ? -1
				    : open_inside(refresh, path, O_PATH);
	struct stat status;
	if (entry < 0 || fstat(entry, &status) < 0 || !is_hidden(refresh, path, S_ISDIR(status.st_mode)) ||
	    (!S_ISDIR(status.st_mode) && sandbox_has_own(refresh->live->overlay, path)))
		return;
	AUTO_FD int theirs = open_beneath(refresh->project, path, O_PATH, 0);
	AUTO_FD int dir = theirs < 0 ? -1 : dir_open(entry, ".");
	AUTO(strv) names = { 0 };
	if (dir >= 0)
		dir_list(dir, &names);
	vec_each(name, &names) {
		AUTO_FREE char *below = path_join(path, *name);
		conceal(refresh, below, depth + 1);
	}
	AUTO_FD int parent = theirs < 0 ? -1 : open_parent_inside(refresh, path);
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
 * Returns whether it stays a suspect. The kernel engine's stat() passes through and says nothing of the mode that
 * it goes by, so there the first try only has it forget.
 */
static bool try_suspect(struct invalidate *refresh, const struct suspect *suspect)
{
	if (*refresh->stop)
		return true;
	if (is_fuse(refresh))
		look_up_again(refresh, suspect);
	if (is_fuse(refresh) || refresh->failure)
		return false;
	if (!suspect->tries || refresh->must_keep)
		return true;
	if (streq(path_name(suspect->path), "."))
		return false;
	bool has_own = sandbox_has_own(refresh->live->overlay, suspect->path);
	if (!has_own && !agrees(refresh, suspect->path))
		return true;
	conceal(refresh, suspect->path, 0);
	if (!has_own)
		strv_add(&refresh->shown, suspect->path);
	return false;
}

/* Returns whether a batch is due now. */
static bool schedule_batch(struct invalidate *refresh, int64_t now)
{
	if (refresh->is_gathering && !refresh->batch_due) {
		bool busy = refresh->last_batch && now - refresh->last_batch < MOST_PAUSE;
		refresh->pause = busy ? MIN(2 * refresh->pause, MOST_PAUSE) : LEAST_PAUSE;
		refresh->batch_due = now + refresh->pause;
	}
	if (!refresh->batch_due || refresh->batch_due > now)
		return false;
	refresh->is_gathering = false;
	refresh->batch_due = 0;
	refresh->last_batch = now;
	return true;
}

int64_t invalidate_work(struct invalidate *refresh, int64_t now)
{
	bool has_batch = schedule_batch(refresh, now);
	if (!has_batch && (!refresh->retry_due || refresh->retry_due > now))
		return clock_earlier(refresh->batch_due, refresh->retry_due);

	size_t kept = 0;
	refresh->must_forget = false;
	refresh->retry_due = 0;
	vec_each(item, &refresh->suspects) {
		struct suspect *suspect = *item;
		bool is_due = suspect->due ? suspect->due <= now : has_batch;
		refresh->must_forget |= is_due && !suspect->tries && (suspect->kinds & SUSPECT_BELOW);
		if (is_due && !try_suspect(refresh, suspect)) {
			set_remove(&refresh->by_path, suspect, compare_paths);
			free(suspect);
			continue;
		}
		if (is_due)
			suspect->due = now + (refresh->must_keep ? MOST_PAUSE : retry_pause(suspect->tries));
		suspect->tries += is_due && !(refresh->must_keep && suspect->tries);
		refresh->must_forget |= is_due;
		refresh->retry_due = clock_earlier(refresh->retry_due, suspect->due);
		refresh->suspects.items[kept++] = suspect;
	}
	refresh->suspects.len = kept;
	if (refresh->must_forget && !refresh->failure && overlay_forget_names(refresh->live) < 0)
		refresh->failure = errno;
	return clock_earlier(refresh->batch_due, refresh->retry_due);
}

void invalidate_free(struct invalidate *refresh)
{
	set_free(&refresh->by_path);
	free(refresh->suspects.items);
	strv_free(&refresh->shown);
}

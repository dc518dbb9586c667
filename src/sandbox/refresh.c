#include "sandbox/refresh.h"

#include <errno.h>
#include <linux/openat2.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/param.h>
#include <sys/syscall.h>

#include "base/path.h"
#include "base/text.h"
#include "layer/hidden.h"
#include "sys/file.h"
#include "sys/tree.h"

enum {
	SUSPECT_LIMIT = 1024,

	/* Below the top a nudge is a last resort: it leaves a copy of the directory, which outlives the host's. */
	NUDGE_TRY = 8,

	/* Forgetting costs the sandbox its caches, so a host that keeps writing is followed less closely. */
	LEAST_PAUSE = 10,
	MOST_PAUSE = 200,
	MOST_RETRY_PAUSE = 5000,
};

static bool is_fuse(const struct refresh *refresh)
{
	return refresh->live->overlay->engine == ENGINE_FUSE;
}

static bool are_siblings(const char *a, const char *b)
{
	size_t len = (size_t)(path_name(a) - a);
	return (size_t)(path_name(b) - b) == len && strncmp(a, b, len) == 0;
}

static bool is_hidden(const struct refresh *refresh, const char *path, bool is_dir)
{
	const struct strv *patterns = refresh->live->overlay->hidden;
	return patterns && hidden_covers(patterns, path, is_dir);
}

void refresh_suspect(struct refresh *refresh, const char *path, unsigned kinds)
{
	/* The kernel engine's stat() passes through, and says nothing of the mode that it goes by. */
	if (!is_fuse(refresh))
		kinds |= SUSPECT_UNSEEN;

	struct suspect *last = refresh->suspects.len ? vec_last(&refresh->suspects) : NULL;
	bool gathering = last && !last->due;
	if (gathering && streq(last->path, path))
		last->kinds |= kinds;
	else if (gathering && refresh->suspects.len >= SUSPECT_LIMIT && are_siblings(last->path, path) &&
		 !is_hidden(refresh, path, true))
		last->kinds |= kinds | SUSPECT_UNSEEN;
	else
		vec_push(&refresh->suspects, (struct suspect){ .path = xstrdup(path), .kinds = kinds });
}

/* What the sandbox made of the overlay is hostile: no link is followed, and no other mount is entered. */
static int open_below(int root, const char *path, int flags, unsigned resolve)
{
	struct open_how how = { .flags = flags | O_NOFOLLOW | O_CLOEXEC,
				.resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS | resolve };
	return (int)syscall(SYS_openat2, root, *path ? path : ".", &how, sizeof(how));
}

static int open_inside(const struct refresh *refresh, const char *path, int flags)
{
	return open_below(refresh->live->root, path, flags, RESOLVE_NO_XDEV);
}

static int open_parent_inside(const struct refresh *refresh, const char *path)
{
	AUTO_FREE char *parent = path_parent(path);
	return open_inside(refresh, parent, O_RDONLY | O_DIRECTORY);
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

/* The kernel engine keeps a size of its own, by which it cuts copy_file_range() short. Only this call tells it. */
static bool keeps_other_size(const struct refresh *refresh, const char *path, const struct statx *host)
{
	AUTO_FD int file = S_ISREG(host->stx_mode) ? open_inside(refresh, path, O_RDONLY | O_NONBLOCK) : -1;
	int size;
	return file >= 0 && ioctl(file, FIONREAD, &size) == 0 && (uint32_t)size != (uint32_t)host->stx_size;
}

enum finding { FRESH, GONE, STALE, MISSING };

static enum finding compare(const struct refresh *refresh, const char *path)
{
	AUTO_FD int ours = open_inside(refresh, path, O_PATH);
	if (ours < 0 && !means_missing(errno))
		return FRESH;
	AUTO_FD int theirs = open_below(refresh->project, path, O_PATH, 0);
	if (theirs < 0)
		return ours < 0 ? GONE : means_missing(errno) ? STALE : FRESH;
	if (ours < 0)
		return MISSING;

	/* On FUSE the asking is the cure for a change in place, even of a file that is open. */
	struct statx inside;
	struct statx host;
	if (statx(ours, "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &inside) < 0 ||
	    statx(theirs, "", AT_EMPTY_PATH, STATX_BASIC_STATS, &host) < 0 || inside.stx_mode != host.stx_mode ||
	    inside.stx_ctime.tv_sec != host.stx_ctime.tv_sec || inside.stx_ctime.tv_nsec != host.stx_ctime.tv_nsec)
		return STALE;
	/* On FUSE a replaced file and its successor share their cached contents. */
	if (is_fuse(refresh))
		return inside.stx_ino == host.stx_ino ? FRESH : STALE;
	return keeps_other_size(refresh, path, &host) ? STALE : FRESH;
}

static enum finding examine(const struct refresh *refresh, struct suspect *suspect)
{
	bool unseen = suspect->kinds & SUSPECT_UNSEEN;
	suspect->kinds &= ~SUSPECT_UNSEEN;
	if (unseen)
		return STALE;
	enum finding finding = streq(path_name(suspect->path), ".") ? FRESH : compare(refresh, suspect->path);
	return finding >= STALE && sandbox_has_own(refresh->live->overlay, suspect->path) ? FRESH : finding;
}

/* fuse-overlayfs reads a directory again only once that has lost an entry, and one in use may have none to lose. */
static void nudge(const struct refresh *refresh, const char *path)
{
	static const char scratch[] = ".agentwrap-refreshing";
	AUTO_FD int parent = open_parent_inside(refresh, path);
	AUTO_FD int file = parent < 0 ? -1 : openat(parent, scratch, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (file >= 0)
		unlinkat(parent, scratch, 0);
}

/* Of the directory that holds path. With names, it is read anew. */
static void forget_listing(const struct refresh *refresh, const char *path, struct strv *names)
{
	AUTO_FD int parent = open_parent_inside(refresh, path);
	if (parent >= 0 && posix_fadvise(parent, 0, 0, POSIX_FADV_DONTNEED) == 0 && names)
		dir_list(parent, names);
}

/* The listing last read, which a sorted run of suspects mostly shares. */
struct listing {
	char *sibling;
	struct strv names;
};

static void listing_free(struct listing *listing)
{
	free(listing->sibling);
	strv_free(&listing->names);
	*listing = (struct listing){ 0 };
}

/* It goes on listing a name that is gone for as long as anyone has an earlier listing open. */
static bool is_listed(const struct refresh *refresh, const char *path, struct listing *listing)
{
	if (!listing->sibling || !are_siblings(listing->sibling, path)) {
		listing_free(listing);
		listing->sibling = xstrdup(path);
		forget_listing(refresh, path, &listing->names);
	}
	return strv_has(&listing->names, path_name(path));
}

static void forget_names(struct refresh *refresh)
{
	if (!refresh->failure && fsconfig(refresh->live->context, FSCONFIG_CMD_RECONFIGURE, NULL, NULL, 0) < 0)
		refresh->failure = errno;
}

/* What the host has made under a hidden name is deleted in the overlay, which leaves a whiteout. */
static void conceal(const struct refresh *refresh, const char *path, int depth)
{
	AUTO_FD int entry = depth > TREE_DEPTH_LIMIT || !is_hidden(refresh, path, true)
				    ? -1
				    : open_inside(refresh, path, O_PATH);
	struct stat status;
	if (entry < 0 || fstat(entry, &status) < 0 || !is_hidden(refresh, path, S_ISDIR(status.st_mode)) ||
	    (!S_ISDIR(status.st_mode) && sandbox_has_own(refresh->live->overlay, path)))
		return;
	AUTO_FD int theirs = open_below(refresh->project, path, O_PATH, 0);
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

/* Returns whether it stays a suspect. */
static bool try_suspect(const struct refresh *refresh, struct suspect *suspect, struct listing *listing)
{
	enum finding finding = examine(refresh, suspect);
	if (finding == FRESH && !streq(path_name(suspect->path), "."))
		conceal(refresh, suspect->path, 0);
	bool at_top = path_name(suspect->path) == suspect->path;
	if (is_fuse(refresh) && finding == MISSING &&
	    (suspect->tries == NUDGE_TRY || (at_top && suspect->tries == 1)))
		nudge(refresh, suspect->path);
	if (is_fuse(refresh) && finding == FRESH && (suspect->kinds & SUSPECT_NAME))
		forget_listing(refresh, suspect->path, NULL);
	if (is_fuse(refresh) && finding == GONE && is_listed(refresh, suspect->path, listing))
		finding = STALE;
	return finding >= STALE && !refresh->failure;
}

static int by_path(const void *a, const void *b)
{
	return strcmp(((const struct suspect *)a)->path, ((const struct suspect *)b)->path);
}

static void admit_batch(struct refresh *refresh, int64_t now)
{
	struct suspect *all = refresh->suspects.items;
	size_t kept = 0;
	vec_sort(&refresh->suspects, by_path);
	vec_each(suspect, &refresh->suspects) {
		suspect->due = suspect->due ? suspect->due : now;
		if (!kept || !streq(all[kept - 1].path, suspect->path)) {
			all[kept++] = *suspect;
			continue;
		}
		struct suspect *twin = &all[kept - 1];
		twin->kinds |= suspect->kinds;
		twin->tries = MIN(MAX(twin->tries, suspect->tries), NUDGE_TRY);
		twin->due = now;
		free(suspect->path);
	}
	refresh->suspects.len = kept;
	refresh->batch_due = 0;
	refresh->last_batch = now;
}

static void schedule_batch(struct refresh *refresh, int64_t now)
{
	if (refresh->batch_due || !refresh->suspects.len || vec_last(&refresh->suspects)->due)
		return;
	bool busy = refresh->last_batch && now - refresh->last_batch < MOST_PAUSE;
	refresh->pause = busy ? MIN(2 * refresh->pause, MOST_PAUSE) : LEAST_PAUSE;
	refresh->batch_due = now + refresh->pause;
}

int64_t refresh_work(struct refresh *refresh, int64_t now)
{
	schedule_batch(refresh, now);
	if (refresh->batch_due && refresh->batch_due <= now)
		admit_batch(refresh, now);

	AUTO(listing) listing = { 0 };
	size_t kept = 0;
	bool stale = false;
	int64_t next = refresh->batch_due;
	vec_each(suspect, &refresh->suspects) {
		bool due = suspect->due && suspect->due <= now;
		if (due && !try_suspect(refresh, suspect, &listing)) {
			free(suspect->path);
			continue;
		}
		if (due)
			suspect->due = now + retry_pause(suspect->tries++);
		stale |= due;
		if (suspect->due && (!next || suspect->due < next))
			next = suspect->due;
		refresh->suspects.items[kept++] = *suspect;
	}
	refresh->suspects.len = kept;
	if (stale)
		forget_names(refresh);
	return next;
}

void refresh_free(struct refresh *refresh)
{
	vec_each(suspect, &refresh->suspects)
		free(suspect->path);
	free(refresh->suspects.items);
}

#include "run/kernel_bases.h"

#include <errno.h>
#include <linux/openat2.h>
#include <sys/inotify.h>

#include "base/path.h"
#include "sys/file.h"
#include "sys/tree.h"

struct kernel_bases kernel_bases_open(struct dir_watches *watches, struct refresh *refresh)
{
	const struct overlay *overlay = refresh->live->overlay;
	struct kernel_bases bases = { watches, refresh, -1, -1, .log.file = -1 };
	if (overlay->engine != ENGINE_KERNEL || (bases.dir = dir_open(AT_FDCWD, overlay->dir)) < 0)
		return bases;
	bases.log = base_log_in(bases.dir);
	bases.upper = bases.log.start ? dir_open(bases.dir, "upper") : -1;
	return bases;
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(a, b);
}

static void add_path(struct set *set, const char *path)
{
	if (!set_find(set, path, compare_paths))
		set_add(set, xstrdup(path), compare_paths);
}

static void remove_path(struct set *set, const char *path)
{
	char *found = set_find(set, path, compare_paths);
	set_remove(set, path, compare_paths);
	free(found);
}

static void add_arrival(struct kernel_bases *bases, const char *path, bool is_late)
{
	bool was_read = set_find(&bases->read, path, compare_paths);
	vec_push(&bases->arrivals, (struct arrival){ xstrdup(path), was_read, is_late });
}

/* The watch comes first, so that an arrival is either heard of or found. Below a new directory no base is needed.
 */
static void watch_directory(struct kernel_bases *bases, const char *path, bool is_late)
{
	AUTO(strv) names = { 0 };
	AUTO_FD int host = open_beneath(bases->refresh->project, path, O_PATH | O_DIRECTORY, 0);
	AUTO_FD int dir = host < 0 ? -1 : open_beneath(bases->upper, path, O_RDONLY | O_DIRECTORY, 0);
	if (dir < 0 || dir_watch_add(bases->watches, dir, WATCH_UPPER, path, IN_CREATE | IN_MOVED_TO) < 0 ||
	    dir_list(dir, &names) < 0)
		return;
	vec_each(name, &names) {
		AUTO_FREE char *below = path_join(path, *name);
		add_arrival(bases, below, is_late);
		vec_last(&bases->arrivals)->was_read = false; /* That may have been of the sandbox's own version. */
	}
}

void kernel_bases_search(struct kernel_bases *bases)
{
	if (bases->upper >= 0)
		watch_directory(bases, "", true);
}

void kernel_bases_hear(struct kernel_bases *bases, enum watched_tree tree, const char *path, uint32_t mask)
{
	if (bases->upper < 0)
		return;
	if (!path)
		set_free(&bases->read);
	else if (tree == WATCH_UPPER)
		add_arrival(bases, path, false);
	else if (tree == WATCH_HOST)
		remove_path(&bases->read, path);
	else if (!(mask & IN_ISDIR) && !refresh_is_due(bases->refresh, path))
		add_path(&bases->read, path);
}

/* A watch on the file itself would keep the overlay from forgetting it. */
void kernel_bases_expect_reads(struct kernel_bases *bases)
{
	vec_each(path, &bases->refresh->shown) {
		AUTO_FREE char *above = path_parent(*path);
		AUTO_FD int dir = bases->upper < 0 ? -1
						   : open_beneath(bases->refresh->live->root, above,
								  O_PATH | O_DIRECTORY, RESOLVE_NO_XDEV);
		remove_path(&bases->read, *path);
		if (dir >= 0)
			dir_watch_add(bases->watches, dir, WATCH_INSIDE, above, IN_ACCESS);
	}
	strv_free(&bases->refresh->shown);
}

/* Both sides of an arrival. */
struct sides {
	int ours; /* O_PATH */
	struct statx status;
	struct base base;
	struct buf content;
	bool has_content;
};

static void sides_free(struct sides *sides)
{
	close_fd(&sides->ours);
	buf_free(&sides->content);
}

static int read_host(const struct kernel_bases *bases, const char *path, struct sides *sides)
{
	struct stat status;
	AUTO_FD int host = open_beneath(bases->refresh->project, path, O_PATH, 0);
	if (host < 0 || fstat(host, &status) < 0)
		return errno == ENOENT || errno == ENOTDIR || errno == ELOOP ? 0 : -1;
	sides->base.was = identity_of(&status);
	if (!S_ISREG(status.st_mode) || !S_ISREG(sides->status.stx_mode) || status.st_size > TEXT_SIZE_LIMIT)
		return 0;

	AUTO_FREE char *link = fd_path(host);
	sides->has_content = file_read(AT_FDCWD, link, TEXT_SIZE_LIMIT, &sides->content) == 0 &&
			     fstat(host, &status) == 0 && nanoseconds(status.st_ctim) == sides->base.was.ctime;
	return 0;
}

static bool starts_with_host(const struct sides *sides)
{
	size_t len = sides->content.len;
	AUTO_FREE char *link = fd_path(sides->ours);
	AUTO_FD int file = sides->has_content ? open(link, O_RDONLY | O_CLOEXEC) : -1;
	AUTO_FREE char *start = xcalloc(len + 1, 1);
	return file >= 0 && read(file, start, len) == (ssize_t)len &&
	       memcmp(start, buf_text(&sides->content), len) == 0;
}

/* A copy is born when the copying starts. All whiteouts are one inode. */
static bool was_born_after_host(const struct sides *sides)
{
	struct statx_timestamp birth = sides->status.stx_btime;
	return S_ISCHR(sides->status.stx_mode) ||
	       ((sides->status.stx_mask & STATX_BTIME) &&
		!changed_since(sides->base.was.ctime,
			       nanoseconds((struct timespec){ birth.tv_sec, birth.tv_nsec })));
}

/* Before the host was watched. A copy that was moved here bears the same mark. */
static bool may_have_been_deleted(const struct kernel_bases *bases, const char *path, const struct sides *sides)
{
	AUTO_FREE char *above = path_parent(path);
	AUTO_FREE char *unknown_entries = path_join(above, ".");
	return !S_ISDIR(sides->status.stx_mode) && refresh_is_due(bases->refresh, unknown_entries) &&
	       layer_was_copied_up(ENGINE_KERNEL, bases->upper, path, path);
}

static bool is_base(const struct kernel_bases *bases, const struct arrival *arrival, const struct sides *sides)
{
	const struct identity *host = &sides->base.was;
	if (refresh_is_due(bases->refresh, arrival->path))
		return false;
	if (!host->mode)
		return !arrival->is_late || !may_have_been_deleted(bases, arrival->path, sides);
	if (S_ISDIR(host->mode) || !changed_since(host->ctime, bases->log.start))
		return true;
	return !arrival->is_late && was_born_after_host(sides) && (arrival->was_read || starts_with_host(sides));
}

static void record(struct kernel_bases *bases, const struct arrival *arrival, void (*catch_up)(void *),
		   void *context)
{
	const char *path = arrival->path;
	AUTO(sides) sides = { open_beneath(bases->upper, path, O_PATH, 0) };
	if (sides.ours < 0 ||
	    statx(sides.ours, "", AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, &sides.status) < 0)
		return;
	bool is_dir = S_ISDIR(sides.status.stx_mode);
	if (is_dir)
		watch_directory(bases, path, arrival->is_late);
	/* What an earlier run has left has its base. */
	struct statx_timestamp ctime = sides.status.stx_ctime;
	if (set_find(&bases->recorded, path, compare_paths) ||
	    !changed_since(nanoseconds((struct timespec){ ctime.tv_sec, ctime.tv_nsec }), bases->log.start - 1) ||
	    read_host(bases, path, &sides) < 0)
		return;

	catch_up(context);
	sides.base.known = is_base(bases, arrival, &sides);
	/* A directory's base is only its mode, and settling can tell that. */
	if (!sides.base.known && is_dir && S_ISDIR(sides.base.was.mode))
		return;
	const struct buf *content = sides.base.known && sides.has_content ? &sides.content : NULL;
	/* A file may yet come in the place of a whiteout, and then needs the contents. */
	if (base_log_add(&bases->log, BASE_LATER, path, sides.base, content) == 0 &&
	    !S_ISCHR(sides.status.stx_mode))
		add_path(&bases->recorded, path);
}

bool kernel_bases_record(struct kernel_bases *bases, void (*catch_up)(void *context), void *context)
{
	enum { AT_ONCE = 256 };
	for (int i = 0; i < AT_ONCE && bases->next < bases->arrivals.len; i++) {
		struct arrival arrival = bases->arrivals.items[bases->next];
		bases->arrivals.items[bases->next++].path = NULL;
		record(bases, &arrival, catch_up, context);
		free(arrival.path);
	}
	if (bases->next == bases->arrivals.len)
		bases->arrivals.len = bases->next = 0;
	return bases->arrivals.len;
}

void kernel_bases_free(struct kernel_bases *bases)
{
	vec_each(arrival, &bases->arrivals)
		free(arrival->path);
	free(bases->arrivals.items);
	set_free(&bases->read);
	set_free(&bases->recorded);
	base_log_free(&bases->log);
	close_fd(&bases->upper);
	close_fd(&bases->dir);
}

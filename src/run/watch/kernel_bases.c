#include "run/watch/kernel_bases.h"

#include <errno.h>
#include <linux/openat2.h>
#include <sys/inotify.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "sync/secrets/redact.h"

struct kernel_bases kernel_bases_open(struct dir_watches *watches, struct invalidator *invalidator)
{
	const struct overlay *overlay = invalidator->live->overlay;
	struct kernel_bases bases = { watches, invalidator, -1, -1, .log.file = -1 };
	if (overlay->engine != ENGINE_KERNEL || (bases.dir = dir_open(AT_FDCWD, overlay->dir)) < 0)
		return bases;
	bases.log = base_log_init(bases.dir);
	bases.upper = bases.log.start ? dir_open(bases.dir, "upper") : -1;
	return bases;
}

/* What the sets hold. */
struct path_entry {
	const char *path; /* first, for compare_strings() */
	uint64_t event;   /* for a path that is recorded, 1 if the copy is of a whole version */
};

static struct path_entry *find_path(const struct set *set, const char *path)
{
	return set_find(set, &path, compare_strings);
}

static void add_path(struct set *set, const char *path, uint64_t event)
{
	if (find_path(set, path))
		return;
	size_t size = strlen(path) + 1;
	struct path_entry *entry = xcalloc(1, sizeof(*entry) + size);
	*entry = (struct path_entry){ memcpy(entry + 1, path, size), event };
	set_add(set, entry, compare_strings);
}

static void remove_path(struct set *set, const char *path)
{
	struct path_entry *found = find_path(set, path);
	set_remove(set, &path, compare_strings);
	free(found);
}

static void add_arrival(struct kernel_bases *bases, const char *path, uint64_t event)
{
	vec_push(&bases->arrivals, (struct arrival){ xstrdup(path), event });
}

/* The watch comes first, so an arrival is either reported or found. Below a new directory no base is needed. */
static void watch_directory(struct kernel_bases *bases, const char *path, uint64_t event)
{
	AUTO(strv) names = { 0 };
	AUTO_FD int host = open_beneath(bases->invalidator->project, path, O_PATH | O_DIRECTORY, 0);
	AUTO_FD int dir = host < 0 ? -1 : open_beneath(bases->upper, path, O_RDONLY | O_DIRECTORY, 0);
	if (dir < 0 || dir_watch_add(bases->watches, dir, WATCH_UPPER, path, IN_CREATE | IN_DELETE | IN_MOVE) < 0 ||
	    dir_list(dir, &names) < 0)
		return;
	vec_each(name, &names) {
		AUTO_FREE char *below = path_join(path, *name);
		add_arrival(bases, below, event);
	}
}

void kernel_bases_search(struct kernel_bases *bases)
{
	if (bases->upper >= 0)
		watch_directory(bases, "", 0);
}

/* The two events of a rename follow each other. */
static void on_layer_event(struct kernel_bases *bases, const char *path, uint32_t mask)
{
	add_arrival(bases, path, bases->events);
	if (mask & IN_MOVED_TO)
		vec_last(&bases->arrivals)->source = take_ptr(&bases->moved_from);
	replace_text(&bases->moved_from, mask & IN_MOVED_FROM ? xstrdup(path) : NULL);
}

void kernel_bases_on_event(struct kernel_bases *bases, enum watched_tree tree, const char *path, uint32_t mask)
{
	if (bases->upper < 0)
		return;
	bases->events++;
	if (tree == WATCH_HOST && (mask & IN_ISDIR) && (mask & IN_MOVED_TO))
		add_path(&bases->moved_in, path, 0);
	/* For as long as a watch keeps it in use, the overlay refuses the directory under its new name. */
	if (tree == WATCH_HOST && (mask & IN_ISDIR) && (mask & IN_MOVED_FROM))
		dir_watches_remove(bases->watches, WATCH_INSIDE, path);
	if (!path)
		set_free(&bases->read);
	else if (tree == WATCH_UPPER)
		on_layer_event(bases, path, mask);
	else if (tree == WATCH_HOST)
		remove_path(&bases->read, path);
	else if (!(mask & IN_ISDIR) && !invalidate_is_pending(bases->invalidator, path))
		add_path(&bases->read, path, bases->events);
}

/* A watch on the file itself would keep the overlay from forgetting it. */
void kernel_bases_expect_reads(struct kernel_bases *bases)
{
	vec_each(path, &bases->invalidator->shown) {
		AUTO_FREE char *above = path_parent(*path);
		AUTO_FD int dir = bases->upper < 0 ? -1
						   : open_beneath(bases->invalidator->live->root, above,
								  O_PATH | O_DIRECTORY, RESOLVE_NO_XDEV);
		remove_path(&bases->read, *path);
		if (dir >= 0)
			dir_watch_add(bases->watches, dir, WATCH_INSIDE, above, IN_ACCESS);
	}
	strv_free(&bases->invalidator->shown);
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

static int64_t stable_ctime(int file)
{
	struct stat status;
	file_await_truncation(file);
	return fstat(file, &status) < 0 ? 0 : nanoseconds(status.st_ctim);
}

static int read_host(struct kernel_bases *bases, const char *path, struct sides *sides)
{
	struct stat status;
	AUTO_FD int host = open_beneath(bases->invalidator->project, path, O_PATH, 0);
	if (host < 0 || fstat(host, &status) < 0)
		return errno == ENOENT || errno == ENOTDIR || errno == ELOOP ? 0 : -1;
	sides->base.stat = stat_data_of(&status);
	if (S_ISLNK(status.st_mode))
		sides->has_content = content_load((struct dir_entry){ host, "", S_IFLNK }, &sides->content) == 0;
	if (!S_ISREG(status.st_mode) || status.st_size > TEXT_SIZE_LIMIT ||
	    (!S_ISREG(sides->status.stx_mode) && !base_log_may_digest(&bases->log, status.st_size)))
		return 0;

	AUTO_FREE char *link = fd_path(host);
	AUTO_FD int file = open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (file < 0 || read_all(file, TEXT_SIZE_LIMIT, &sides->content) < 0)
		return 0;
	sides->has_content = stable_ctime(file) == sides->base.stat.ctime;
	return 0;
}

/* A copy is born when the copying starts. All whiteouts are one inode. */
static bool was_born_after_host(const struct sides *sides)
{
	return S_ISCHR(sides->status.stx_mode) ||
	       ((sides->status.stx_mask & STATX_BTIME) &&
		!changed_since(sides->base.stat.ctime, statx_nanoseconds(sides->status.stx_btime)));
}

/* Before the host was watched. A copy that was moved here bears the same mark. */
static bool may_have_been_deleted(const struct kernel_bases *bases, const char *path, const struct sides *sides)
{
	AUTO_FREE char *above = path_parent(path);
	AUTO_FREE char *unknown_entries = path_join(above, ".");
	return !S_ISDIR(sides->status.stx_mode) && invalidate_is_pending(bases->invalidator, unknown_entries) &&
	       layer_was_copied_up(ENGINE_KERNEL, bases->upper, path, path);
}

static bool was_moved_in(const struct kernel_bases *bases, const char *path)
{
	AUTO_FREE char *above = xstrdup(path);
	for (char *slash; (slash = strrchr(above, '/'));) {
		*slash = '\0';
		if (find_path(&bases->moved_in, above))
			return true;
	}
	return false;
}

enum evidence { NOT_THE_BASE, THE_BASE, THE_BASE_IF_KEPT };

static enum evidence judge_base(const struct kernel_bases *bases, const struct arrival *arrival,
				const struct sides *sides)
{
	const struct stat_data *host = &sides->base.stat;
	const char *path = arrival->path;
	/* A sync moves a new directory into place, and what the sandbox goes on to make there replaces nothing. */
	if (invalidate_is_pending(bases->invalidator, path))
		return host->mode || invalidate_has_path(bases->invalidator, path) ||
				       layer_was_copied_up(ENGINE_KERNEL, bases->upper, path, path)
			       ? NOT_THE_BASE
			       : THE_BASE;
	if (!host->mode)
		return !arrival->event && may_have_been_deleted(bases, path, sides) ? NOT_THE_BASE : THE_BASE;
	if (S_ISDIR(host->mode) || (!changed_since(host->ctime, bases->log.start) && !was_moved_in(bases, path)))
		return THE_BASE;
	if (!arrival->event || !was_born_after_host(sides))
		return NOT_THE_BASE;
	/* A later read was of the sandbox's own version. */
	const struct path_entry *read = find_path(&bases->read, path);
	if (read && read->event < arrival->event)
		return THE_BASE;
	/* A copy that was truncated bears the same mark as one that was added to. */
	return sides->has_content && S_ISREG(host->mode) && S_ISREG(sides->status.stx_mode) &&
			       layer_was_copied_up(ENGINE_KERNEL, bases->upper, path, path)
		       ? THE_BASE_IF_KEPT
		       : NOT_THE_BASE;
}

static bool is_opaque(const struct kernel_bases *bases, const char *path)
{
	AUTO_FD int dir = open_beneath(bases->upper, path, O_RDONLY | O_DIRECTORY, 0);
	return dir >= 0 && layer_is_opaque(ENGINE_KERNEL, -1, ".", dir) > 0;
}

/* A directory that is opaque or deleted needs no whiteouts for what the host has in it. */
static bool is_deleted_from_above(const struct kernel_bases *bases, const char *path)
{
	AUTO_FD int host = open_beneath(bases->invalidator->project, path, O_PATH, 0);
	return host >= 0 && layer_covers(ENGINE_KERNEL, bases->upper, path) > 0;
}

/* The layer has lost its entry, so the path is the host's again. */
static void record_departure(struct kernel_bases *bases, const char *path)
{
	if (find_path(&bases->recorded, path) && !is_deleted_from_above(bases, path) &&
	    base_log_add(&bases->log, BASE_VOID, path, (struct base){ 0 }, NULL) == 0)
		remove_path(&bases->recorded, path);
}

/* A copy that was made while the host wrote its original may be torn, and stays so under another name. */
static void mark_torn_copies(struct kernel_bases *bases, const char *from, const char *to, int depth)
{
	struct statx copy;
	AUTO_FD int host = open_beneath(bases->invalidator->project, from, O_PATH, 0);
	AUTO_FD int ours = host < 0 || depth > TREE_DEPTH_LIMIT ? -1 : open_beneath(bases->upper, to, O_PATH, 0);
	if (ours < 0 || statx(ours, "", AT_EMPTY_PATH, STATX_TYPE | STATX_BTIME, &copy) < 0)
		return;
	AUTO(strv) names = { 0 };
	if (S_ISDIR(copy.stx_mode) && replace_fd(&ours, dir_open(ours, ".")) >= 0)
		dir_list(ours, &names);
	vec_each(name, &names) {
		AUTO_FREE char *source = path_join(from, *name);
		AUTO_FREE char *target = path_join(to, *name);
		mark_torn_copies(bases, source, target, depth + 1);
	}

	struct stat status;
	const struct path_entry *recorded = find_path(&bases->recorded, from);
	bool is_whole = (recorded && recorded->event) ||
			!changed_since(statx_nanoseconds(copy.stx_btime), bases->log.start - 1);
	if (!S_ISREG(copy.stx_mode) || is_whole || fstat(host, &status) < 0 || !S_ISREG(status.st_mode))
		return;
	AUTO_FREE char *link = fd_path(host);
	AUTO_FD int original = open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (original >= 0 && changed_since(stable_ctime(original), statx_nanoseconds(copy.stx_btime) - 1) &&
	    layer_was_copied_up(ENGINE_KERNEL, bases->upper, to, to))
		base_log_add(&bases->log, BASE_FIRST, to, (struct base){ 0 }, NULL);
}

/* A directory may be gone before the deletions in it were reported. */
static void add_covered(struct kernel_bases *bases, const struct arrival *arrival)
{
	AUTO(strv) names = { 0 };
	AUTO_FD int host = open_beneath(bases->invalidator->project, arrival->path, O_RDONLY | O_DIRECTORY, 0);
	if (host < 0 || dir_list(host, &names) < 0)
		return;
	vec_each(name, &names)
		vec_push(&bases->arrivals,
			 (struct arrival){ path_join(arrival->path, *name), arrival->event, .is_covered = true });
}

/* Returns whether the layer has anything for the path. An entry that is covered from above counts as a whiteout. */
static bool read_ours(struct kernel_bases *bases, const struct arrival *arrival, struct sides *sides)
{
	sides->ours = open_beneath(bases->upper, arrival->path, O_PATH, 0);
	if (sides->ours >= 0)
		return statx(sides->ours, "", AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, &sides->status) == 0;
	sides->status.stx_mode = S_IFCHR;
	if (!arrival->is_covered && errno == ENOENT)
		record_departure(bases, arrival->path);
	return arrival->is_covered;
}

/* If there is a copy without secrets, that is what the sandbox has added to, and all that a base may keep. */
static void take_redacted_copy(const struct kernel_bases *bases, const char *path, enum base_kind kind,
			       struct sides *sides)
{
	AUTO_FD int copy = sides->has_content && S_ISREG(sides->base.stat.mode)
				   ? invalidate_open_copy(bases->invalidator, path, O_RDONLY | O_NONBLOCK)
				   : -1;
	if (copy >= 0 && kind == BASE_PREFIX) {
		buf_free(&sides->content);
		sides->has_content = read_all(copy, TEXT_SIZE_LIMIT, &sides->content) == 0;
		sides->base.stat.size = (int64_t)sides->content.len;
	} else if (copy >= 0) {
		redact_in_place(path, &sides->content);
	}
}

static void record(struct kernel_bases *bases, const struct arrival *arrival, void (*read_events)(void *),
		   void *context)
{
	const char *path = arrival->path;
	AUTO(sides) sides = { -1 };
	if (!read_ours(bases, arrival, &sides))
		return;
	bool is_dir = S_ISDIR(sides.status.stx_mode);
	if (is_dir)
		watch_directory(bases, path, arrival->event);
	/* What an earlier run has left has its base. */
	if (sides.ours >= 0 && !changed_since(statx_nanoseconds(sides.status.stx_ctime), bases->log.start - 1))
		return;
	if (arrival->event && (!is_dir || arrival->is_covered || is_opaque(bases, path)))
		add_covered(bases, arrival);
	if (find_path(&bases->recorded, path) || read_host(bases, path, &sides) < 0)
		return;

	read_events(context);
	enum evidence evidence = judge_base(bases, arrival, &sides);
	enum base_kind kind = evidence == THE_BASE_IF_KEPT ? BASE_PREFIX : BASE_LATER;
	sides.base.known = evidence != NOT_THE_BASE;
	take_redacted_copy(bases, path, kind, &sides);
	/* A directory's base is only its mode, and the scan after the run can tell that. */
	if (!sides.base.known && is_dir && (S_ISDIR(sides.base.stat.mode) || !sides.base.stat.mode))
		return;
	const struct buf *content = sides.base.known && sides.has_content ? &sides.content : NULL;
	if (content && !S_ISREG(sides.status.stx_mode))
		sides.base.digest = content_digest(take_ptr(&content));
	/* A file may yet come in the place of a whiteout, and then needs the contents. */
	if (base_log_add(&bases->log, kind, path, sides.base, content) == 0 && !S_ISCHR(sides.status.stx_mode))
		add_path(&bases->recorded, path, evidence == THE_BASE);
}

bool kernel_bases_record(struct kernel_bases *bases, void (*read_events)(void *context), void *context)
{
	enum { AT_ONCE = 256 };
	for (int i = 0; i < AT_ONCE && bases->next < bases->arrivals.len; i++) {
		struct arrival arrival = bases->arrivals.items[bases->next];
		bases->arrivals.items[bases->next++] = (struct arrival){ 0 };
		record(bases, &arrival, read_events, context);
		if (arrival.source)
			mark_torn_copies(bases, arrival.source, arrival.path, 0);
		free(arrival.path);
		free(arrival.source);
	}
	if (bases->next == bases->arrivals.len)
		bases->arrivals.len = bases->next = 0;
	return bases->arrivals.len;
}

void kernel_bases_free(struct kernel_bases *bases)
{
	vec_each(arrival, &bases->arrivals) {
		free(arrival->path);
		free(arrival->source);
	}
	free(bases->moved_from);
	free(bases->arrivals.items);
	set_free(&bases->read);
	set_free(&bases->recorded);
	set_free(&bases->moved_in);
	base_log_free(&bases->log);
	close_fd(&bases->upper);
	close_fd(&bases->dir);
}

#include "sync/files/copy.h"

#include <errno.h>
#include <stdlib.h>
#include <time.h>

#include "base/sys/fd.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "base/vec.h"

static int copy_owner(const struct copy_source *original, int file)
{
	if (!S_ISREG(original->owner_from.mode))
		return 0;
	AUTO_FD int old = file_open_regular(original->owner_from.dir, original->owner_from.name);
	return old < 0 ? -1 : owner_copy(original->owner, old, file);
}

static int write_content(const struct copy_source *original, int file)
{
	if (original->content)
		return write_all(file, original->content->data, original->content->len);
	struct stat status;
	AUTO_FD int source = file_open_regular(original->source.dir, original->source.name);
	if (source < 0 || fstat(source, &status) < 0 || file_copy_data(source, file) < 0)
		return -1;
	return futimens(file, (struct timespec[]){ status.st_atim, status.st_mtim });
}

static int make_file(const struct copy_source *original, int dir, const char *name, struct stat *made)
{
	AUTO_FD int file = openat(dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (file < 0 || write_content(original, file) < 0 || copy_owner(original, file) < 0 ||
	    fchmod(file, original->source.mode & ALLPERMS) < 0 || fstat(file, made) < 0 ||
	    (original->durable && fsync(file) < 0))
		return -1;
	/* A network file system reports a full disk only now. */
	return close(take_fd(&file));
}

static int make_special(struct dir_entry source, int dir, const char *name)
{
	if (S_ISLNK(source.mode)) {
		AUTO_FREE char *target = link_read(source.dir, source.name);
		return target ? symlinkat(target, dir, name) : -1;
	}
	if (!S_ISFIFO(source.mode) && !S_ISSOCK(source.mode)) {
		errno = EPERM;
		return -1;
	}
	return mknodat(dir, name, source.mode & S_IFMT, 0) < 0 ? -1
							       : fchmodat(dir, name, source.mode & ALLPERMS, 0);
}

int copy_entry(const struct copy_source *original, int dir, const char *name, struct stat_data *made)
{
	struct dir_entry source = original->source;
	struct stat status;
	if (S_ISREG(source.mode)) {
		if (make_file(original, dir, name, &status) < 0)
			return -1;
	} else if (fstatat(source.dir, source.name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
		   make_special(source, dir, name) < 0 ||
		   utimensat(dir, name, (struct timespec[]){ status.st_atim, status.st_mtim },
			     AT_SYMLINK_NOFOLLOW) < 0 ||
		   fstatat(dir, name, &status, AT_SYMLINK_NOFOLLOW) < 0) {
		return -1;
	}
	*made = stat_data_of(&status);
	return 0;
}

int copy_entry_or_link(const struct owner *owner, struct dir_entry old, int dir, const char *name, bool durable)
{
	if (S_ISDIR(old.mode)) {
		AUTO_FD int source = mkdirat(dir, name, 0700) < 0 ? -1 : dir_open(old.dir, old.name);
		AUTO_FD int target = source < 0 ? -1 : dir_open(dir, name);
		return target < 0 ? -1 : owner_copy(owner, source, target);
	}
	if (linkat(old.dir, old.name, dir, name, 0) == 0)
		return 0;
	return copy_entry(&(struct copy_source){ old, NULL, old, owner, durable }, dir, name,
			  &(struct stat_data){ 0 });
}

/* During a pass, this directory links to the copy of each file with several hard links, by the source's inode. */
#define HARD_LINKS ".agentwrap-twins"

struct pass {
	const struct copy_options *options;
	int top;
	bool changed;
};

static int copy_other(const struct pass *pass, int from, int to, const char *name, const struct stat *source)
{
	bool leaves = pass->options->leaves_sandbox;
	if (layer_is_whiteout(source))
		return leaves ? 0 : mknodat(to, name, S_IFCHR, 0);
	int linked = pass->options->links && S_ISREG(source->st_mode)
			     ? pass->options->links(pass->options->data, from, to, name, source)
			     : 0;
	if (linked)
		return linked < 0 ? -1 : 0;
	AUTO_FD int links = source->st_nlink > 1 ? dir_ensure(pass->top, HARD_LINKS) : -1;
	AUTO_FREE char *key =
		xasprintf("%ju-%jd", (uintmax_t)source->st_ino, (intmax_t)nanoseconds(source->st_ctim));
	if (links >= 0 && linkat(links, key, to, name, 0) == 0)
		return 0;
	struct dir_entry entry = { from, name, leaves ? synced_mode(source->st_mode) : source->st_mode };
	struct copy_source original = { .source = entry,
					.owner_from = leaves ? (struct dir_entry){ 0 } : entry,
					.owner = pass->options->owner };
	if (copy_entry(&original, to, name, &(struct stat_data){ 0 }) < 0 ||
	    (leaves && owner_inherit(to, name) < 0))
		return -1;
	return links < 0 ? 0 : linkat(to, name, links, key, 0);
}

static bool is_current(const struct pass *pass, const struct stat *source, const struct stat *copy)
{
	if (S_ISCHR(source->st_mode)) /* The kernel's whiteouts are links to one inode, whose times say nothing. */
		return S_ISCHR(copy->st_mode);
	return source->st_mode == copy->st_mode && source->st_size == copy->st_size &&
	       nanoseconds(source->st_mtim) == nanoseconds(copy->st_mtim) &&
	       nanoseconds(source->st_ctim) < pass->options->since;
}

/* Other attributes may fail to be copied, but the opaque mark must not: it changes what the layer means. */
static int copy_opacity(enum engine engine, const char *name, int from, int to)
{
	int wanted = layer_is_opaque(engine, -1, name, from);
	int present = layer_is_opaque(engine, -1, name, to);
	if (wanted < 0 || present < 0 || wanted == present)
		return wanted < 0 || present < 0 ? -1 : 0;
	return wanted ? layer_set_opaque(engine, to) : layer_clear_opaque(engine, to, ".", to);
}

static int visit(struct pass *pass, int from, int to, const char *name, int depth);

static int copy_directory(struct pass *pass, int from, int to, const char *name, int depth)
{
	AUTO_FD int source = dir_open(from, name);
	AUTO_FD int copy = source < 0 ? -1 : dir_ensure(to, name);
	AUTO(strv) names = { 0 };
	struct stat status;
	if (copy < 0 || fstat(source, &status) < 0 || dir_list(source, &names) < 0 || dir_list(copy, &names) < 0)
		return -1;
	bool leaves = pass->options->leaves_sandbox;
	if (leaves && owner_inherit(to, name) < 0)
		return -1;
	if (depth > TREE_DEPTH_LIMIT) {
		errno = ENAMETOOLONG;
		return -1;
	}
	vec_each(child, &names)
		if ((child == names.items || !streq(child[-1], *child)) &&
		    visit(pass, source, copy, *child, depth + 1) < 0)
			return -1;
	if (!leaves && (owner_copy(pass->options->owner, source, copy) < 0 ||
			copy_opacity(pass->options->engine, name, source, copy) < 0))
		return -1;
	if (fchmod(copy, (leaves ? synced_mode(status.st_mode) : status.st_mode) & ALLPERMS) < 0)
		return -1;
	return futimens(copy, (struct timespec[]){ status.st_atim, status.st_mtim });
}

static int update(struct pass *pass, int from, int to, const char *name, const struct stat *source, int depth)
{
	struct stat copy;
	if (file_status(to, name, &copy) < 0)
		return -1;
	if (S_ISDIR(source->st_mode) && S_ISDIR(copy.st_mode))
		return copy_directory(pass, from, to, name, depth);
	if (source->st_mode ? is_current(pass, source, &copy) : !copy.st_mode)
		return 0;

	pass->changed = true;
	if (copy.st_mode && tree_remove(to, name) < 0)
		return -1;
	if (S_ISDIR(source->st_mode))
		return copy_directory(pass, from, to, name, depth);
	return source->st_mode ? copy_other(pass, from, to, name, source) : 0;
}

/* Whether a failure happened because the entry was removed or replaced meanwhile. Preserves errno. */
static bool was_swapped(int from, const char *name, const struct stat *seen)
{
	int failure = errno;
	struct stat now;
	bool swapped =
		failure == ENOENT || (file_status(from, name, &now) == 0 &&
				      (!same_type(now.st_mode, seen->st_mode) || now.st_ino != seen->st_ino));
	errno = failure;
	return swapped;
}

static int visit(struct pass *pass, int from, int to, const char *name, int depth)
{
	struct stat source;
	if (pass->options->omits && pass->options->omits(pass->options->data, from, name, depth))
		return 0;
	if (file_status(from, name, &source) < 0)
		return -1;
	if (S_ISBLK(source.st_mode) || (S_ISCHR(source.st_mode) && source.st_rdev)) /* No sandbox could open it. */
		return 0;
	progress_step(pass->options->report);
	int result = update(pass, from, to, name, &source, depth);
	if (result == 0 || !was_swapped(from, name, &source))
		return result;
	pass->changed = true;
	return tree_remove(to, name);
}

int copy_tree(const struct copy_options *options, int from, int to, const char *name)
{
	struct pass pass = { .options = options, .top = to };
	return visit(&pass, from, to, name, 0) < 0 || tree_remove(to, HARD_LINKS) < 0 ? -1 : pass.changed;
}

int copy_tree_until_stable(int (*pass)(void *data, int64_t since), void *data)
{
	enum { PASSES = 6, MOST_PASSES = 50, TICK_MICROSECONDS = 10000 };
	struct timespec previous = { 0 };
	int changed = COPY_CHANGED;
	for (int count = 0; changed > 0 && count < (changed & COPY_MUST_REPEAT ? MOST_PASSES : PASSES); count++) {
		struct timespec now;
		usleep(TICK_MICROSECONDS);
		clock_gettime(CLOCK_REALTIME_COARSE, &now);
		changed = pass(data, nanoseconds(previous));
		previous = now;
	}
	return changed < 0 || (changed & COPY_MUST_REPEAT) ? -1 : !changed;
}

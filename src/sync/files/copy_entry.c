#include "sync/files/copy_entry.h"

#include <errno.h>

#include "base/sys/file.h"
#include "base/sys/tree.h"

static int inherit(const struct copy_source *likeness, int file)
{
	if (!S_ISREG(likeness->owner_from.mode))
		return 0;
	AUTO_FD int old = file_open_regular(likeness->owner_from.dir, likeness->owner_from.name);
	return old < 0 ? -1 : owner_hand_on(likeness->owner, old, file);
}

static int fill(const struct copy_source *likeness, int file)
{
	if (likeness->content)
		return write_all(file, likeness->content->data, likeness->content->len);
	struct stat status;
	AUTO_FD int source = file_open_regular(likeness->source.dir, likeness->source.name);
	if (source < 0 || fstat(source, &status) < 0 || file_copy_data(source, file) < 0)
		return -1;
	return futimens(file, (struct timespec[]){ status.st_atim, status.st_mtim });
}

static int make_file(const struct copy_source *likeness, int dir, const char *name, struct stat *made)
{
	AUTO_FD int file = openat(dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (file < 0 || fill(likeness, file) < 0 || inherit(likeness, file) < 0 ||
	    fchmod(file, likeness->source.mode & ALLPERMS) < 0 || fstat(file, made) < 0 ||
	    (likeness->durable && fsync(file) < 0))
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

int copy_entry_ownership(const struct owner *owner, struct dir_entry from, struct dir_entry to)
{
	AUTO_FD int source = dir_open(from.dir, from.name);
	AUTO_FD int target = source < 0 ? -1 : dir_open(to.dir, to.name);
	return target < 0 ? -1 : owner_hand_on(owner, source, target);
}

int copy_entry(const struct copy_source *likeness, int dir, const char *name, struct stat_data *made)
{
	struct dir_entry source = likeness->source;
	struct stat status;
	if (S_ISREG(source.mode)) {
		if (make_file(likeness, dir, name, &status) < 0)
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

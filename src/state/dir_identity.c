#include "state/dir_identity.h"

#include <stdio.h>
#include <sys/statvfs.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"

char *inode_of(const char *path)
{
	struct statx status;
	struct statvfs where;
	if (statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT, STATX_TYPE | STATX_INO | STATX_BTIME,
		  &status) < 0 ||
	    !S_ISDIR(status.stx_mode) || !(status.stx_mask & STATX_BTIME) || !status.stx_btime.tv_sec ||
	    statvfs(path, &where) < 0)
		return NULL;
	return xasprintf("%lx:%llx:%lld.%09u", where.f_fsid, (unsigned long long)status.stx_ino,
			 (long long)status.stx_btime.tv_sec, status.stx_btime.tv_nsec);
}

bool inodes_differ(const char *a, const char *b)
{
	return a && b && !streq(strchrnul(a, ':'), strchrnul(b, ':'));
}

void inode_record(const struct sandbox *sandbox)
{
	int dir = sandbox->dir;
	AUTO_FREE char *now = inode_of(sandbox->project);
	AUTO_FREE char *recorded = link_read(dir, INODE);
	if (!now || same_text(now, recorded))
		return;
	if (inodes_differ(now, recorded) && sandbox_holds_work(sandbox))
		renameat(dir, INODE, dir, FORMER_INODE);
	file_remove(dir, INODE);
	(void)!symlinkat(now, dir, INODE);
}

/* Whether path is its real path. */
static bool is_at(const char *inode, const char *path)
{
	AUTO_FREE char *found = inode_of(path);
	AUTO_FREE char *real = same_text(found, inode) ? realpath(path, NULL) : NULL;
	return same_text(real, path);
}

/* The directory above was renamed, or moved into one beside it, or out to one further up. */
static char *search_beside(const char *inode, const char *above, const char *was_at)
{
	enum { MOST_NEIGHBOURS = 2000 };
	AUTO_FREE char *parent = path_parent(above);
	AUTO_FD int dir = dir_open(AT_FDCWD, parent);
	AUTO(strv) dirs = { 0 };
	AUTO(strv) others = { 0 };
	if (dir < 0 || dir_list_apart(dir, &dirs, &others) < 0)
		return NULL;
	const char *const *endings = ARGV(path_below(was_at, above), path_below(was_at, parent), "");
	for (size_t i = 0; i < dirs.len && i < MOST_NEIGHBOURS; i++) {
		AUTO_FREE char *neighbour = path_join(parent, dirs.items[i]);
		for (const char *const *ending = endings; *ending; ending++) {
			AUTO_FREE char *path = path_join(neighbour, *ending);
			if (is_at(inode, path))
				return take_ptr(&path);
		}
	}
	return NULL;
}

char *inode_search(const char *inode, const char *was_at)
{
	AUTO_FREE char *above = xstrdup(was_at);
	for (; *above == '/' && above[1]; replace_text(&above, path_parent(above))) {
		struct stat status;
		char *found = search_beside(inode, above, was_at);
		/* Nothing above a directory that is not the user's to rename has moved. */
		AUTO_FREE char *parent = path_parent(above);
		if (found ||
		    (stat(parent, &status) == 0 && (status.st_uid != geteuid() || (status.st_mode & S_ISVTX))))
			return found;
	}
	return NULL;
}

#include "sandbox/overlay/copy_up_dir.h"

#include <errno.h>
#include <stdio.h>

#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"

static int move_directory(int from_parent, const char *from_name, int to_parent, const char *to_name, int depth);

static int move_contents(int from, int to, int depth)
{
	AUTO(strv) names = { 0 };
	if (dir_list(from, &names) < 0)
		return -1;
	vec_each(name, &names)
		if (!streq(*name, COPY_UP_SCRATCH) && renameat2(from, *name, to, *name, RENAME_NOREPLACE) < 0 &&
		    move_directory(from, *name, to, *name, depth + 1) < 0)
			return -1;
	return 0;
}

/* Opens a directory that is to be emptied, whatever its mode. A mount point cannot move, nor what lies in it. */
static int open_source(int parent, const char *name, struct stat *status)
{
	struct stat above;
	if (fstatat(parent, name, status, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISDIR(status->st_mode) ||
	    fstat(parent, &above) < 0 || above.st_dev != status->st_dev)
		return -1;
	bool is_closed = (status->st_mode & S_IRWXU) != S_IRWXU;
	return is_closed && fchmodat(parent, name, (status->st_mode & ALLPERMS) | S_IRWXU, 0) < 0
		       ? -1
		       : dir_open(parent, name);
}

/* Moves entry by entry, so that nothing is ever in neither place. The target may exist, which lets it be undone. */
static int move_directory(int from_parent, const char *from_name, int to_parent, const char *to_name, int depth)
{
	struct stat status;
	AUTO_FD int from = depth > TREE_DEPTH_LIMIT ? -1 : open_source(from_parent, from_name, &status);
	if (from < 0)
		return -1;
	bool is_open = !file_exists(to_parent, to_name) || fchmodat(to_parent, to_name, S_IRWXU, 0) == 0;
	AUTO_FD int to = is_open ? dir_ensure(to_parent, to_name) : -1;
	int result = to < 0 ? -1 : move_contents(from, to, depth);
	if (to >= 0)
		file_copy_attributes(from, &status, to);
	if (result == 0 && unlinkat(from_parent, from_name, AT_REMOVEDIR) == 0)
		return 0;
	fchmod(from, status.st_mode & ALLPERMS);
	return -1;
}

/* A rename onto a directory that is not empty moves nothing, but the engine refuses with EXDEV first. */
static bool needs_copy_up(int parent, const char *name)
{
	AUTO_FD int dir = mkdirat(parent, COPY_UP_SCRATCH, 0700) < 0 ? -1 : dir_open(parent, COPY_UP_SCRATCH);
	if (dir < 0)
		return false;
	bool needed = mkdirat(dir, "filler", 0700) == 0 && renameat(parent, name, parent, COPY_UP_SCRATCH) < 0 &&
		      errno == EXDEV;
	unlinkat(dir, "filler", AT_REMOVEDIR);
	unlinkat(parent, COPY_UP_SCRATCH, AT_REMOVEDIR);
	return needed;
}

void kernel_copy_up_directory(int parent, const char *name)
{
	struct stat status;
	AUTO_FD int dir = needs_copy_up(parent, name) ? open_source(parent, name, &status) : -1;
	if (dir < 0)
		return;
	AUTO_FD int scratch = mkdirat(dir, COPY_UP_SCRATCH, 0700) < 0 ? -1 : dir_open(dir, COPY_UP_SCRATCH);
	bool is_beside = scratch >= 0 && move_contents(dir, scratch, 0) == 0 &&
			 renameat2(dir, COPY_UP_SCRATCH, parent, COPY_UP_SCRATCH, RENAME_NOREPLACE) == 0;
	if (is_beside && renameat(parent, COPY_UP_SCRATCH, parent, name) == 0) {
		file_copy_attributes(dir, &status, scratch);
		return;
	}
	if (scratch >= 0 && move_contents(scratch, dir, 0) == 0)
		unlinkat(is_beside ? parent : dir, COPY_UP_SCRATCH, AT_REMOVEDIR);
	file_copy_attributes(dir, &status, dir);
}

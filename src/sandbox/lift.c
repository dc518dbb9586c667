#include "sandbox/lift.h"

#include <errno.h>
#include <stdio.h>
#include <sys/random.h>

#include "sys/file.h"
#include "sys/tree.h"

static int move_directory(int from_parent, const char *from_name, int to_parent, const char *to_name, int depth);

static int move_contents(int from, int to, int depth)
{
	AUTO(strv) names = { 0 };
	if (dir_list(from, &names) < 0)
		return -1;
	vec_each(name, &names)
		if (renameat2(from, *name, to, *name, RENAME_NOREPLACE) < 0 &&
		    move_directory(from, *name, to, *name, depth + 1) < 0)
			return -1;
	return 0;
}

/* Moves entry by entry, so that nothing is ever in neither place. The target may exist, which lets it be undone. */
static int move_directory(int from_parent, const char *from_name, int to_parent, const char *to_name, int depth)
{
	struct stat status;
	if (depth > TREE_DEPTH_LIMIT || fstatat(from_parent, from_name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
	    !S_ISDIR(status.st_mode))
		return -1;
	/* A mount point cannot move, and what lies in it is not ours to. */
	struct stat above;
	if (fstat(from_parent, &above) < 0 || above.st_dev != status.st_dev)
		return -1;

	mode_t mode = status.st_mode & ALLPERMS;
	bool closed = (mode & S_IRWXU) != S_IRWXU;
	if (closed && fchmodat(from_parent, from_name, mode | S_IRWXU, 0) < 0)
		return -1;
	if (file_exists(to_parent, to_name) && fchmodat(to_parent, to_name, S_IRWXU, 0) < 0)
		return -1;

	AUTO_FD int from = dir_open(from_parent, from_name);
	AUTO_FD int to = dir_ensure(to_parent, to_name);
	int result = from < 0 || to < 0 ? -1 : move_contents(from, to, depth);
	if (from >= 0 && to >= 0) {
		file_copy_xattrs(from, to);
		fchmod(to, mode);
		futimens(to, (struct timespec[]){ status.st_atim, status.st_mtim });
	}
	if (result == 0 && unlinkat(from_parent, from_name, AT_REMOVEDIR) == 0)
		return 0;
	if (closed && from >= 0)
		fchmod(from, mode);
	return -1;
}

/* A rename onto a directory that is not empty moves nothing, but the engines refuse with EXDEV first. */
static bool needs_lift(int parent, const char *name, const char *scratch)
{
	AUTO_FD int dir = mkdirat(parent, scratch, 0700) < 0 ? -1 : dir_open(parent, scratch);
	if (dir < 0)
		return false;
	bool needed =
		mkdirat(dir, "filler", 0700) == 0 && renameat(parent, name, parent, scratch) < 0 && errno == EXDEV;
	unlinkat(dir, "filler", AT_REMOVEDIR);
	unlinkat(parent, scratch, AT_REMOVEDIR);
	return needed;
}

void lift_directory(int parent, const char *name)
{
	unsigned tag;
	if (getrandom(&tag, sizeof(tag), 0) != sizeof(tag))
		return;
	AUTO_FREE char *scratch = xasprintf(".agentwrap-moving-%08x", tag);
	if (!needs_lift(parent, name, scratch))
		return;
	if (move_directory(parent, name, parent, scratch, 0) < 0 ||
	    renameat2(parent, scratch, parent, name, RENAME_NOREPLACE) < 0)
		move_directory(parent, scratch, parent, name, 0);
}

#include "sync/git/create_as_owner.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/path.h"
#include "base/sys/dac_override.h"
#include "base/sys/tree.h"

int create_as_owner_directory(int dir, const char *path)
{
	/* Following links is safe here, since they are the user's own. */
	int found = openat(dir, *path ? path : ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (found >= 0 || errno != ENOENT || !*path)
		return found;
	AUTO_FREE char *above = path_parent(path);
	AUTO_FD int parent = create_as_owner_directory(dir, above);
	if (parent < 0 || (mkdirat(parent, path_name(path), ACCESSPERMS) < 0 && errno != EEXIST))
		return -1;
	AUTO_FD int made = dir_open(parent, path_name(path));
	return made < 0 || owner_inherit(parent, path_name(path)) < 0 ? -1 : take_fd(&made);
}

int create_as_owner_file(int dir, const char *name, int flags)
{
	flags |= O_WRONLY | O_NOFOLLOW | O_CLOEXEC;
	AUTO_FD int made = openat(dir, name, flags | O_CREAT | O_EXCL, DEFFILEMODE);
	if (made < 0)
		return errno == EEXIST && !(flags & O_EXCL) ? openat(dir, name, flags) : -1;
	return owner_inherit(dir, name) < 0 ? -1 : take_fd(&made);
}

#include "plan/host/resolve.h"

#include <errno.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/mount.h"
#include "base/text.h"

enum { LINK_LIMIT = 40 };

static int walk(const char *path, struct resolved *out)
{
	if (*path == '/') {
		replace_text(&out->real, xstrdup("/"));
		out->type = S_IFDIR;
	}
	AUTO_FREE char *copy = xstrdup(path);
	char *rest = copy;
	for (const char *name; (name = strsep(&rest, "/"));) {
		if (!*name)
			continue;
		AUTO_FREE char *next = path_absolute(out->real, name);
		struct stat status;
		if (lstat(next, &status) < 0)
			return -1;
		if (!S_ISLNK(status.st_mode)) {
			replace_text(&out->real, take_ptr(&next));
			out->type = status.st_mode & S_IFMT;
			continue;
		}

		errno = ELOOP;
		char *target = out->links.len < LINK_LIMIT ? link_read(AT_FDCWD, next) : NULL;
		if (!target)
			return -1;
		vec_push(&out->links, (struct link){ take_ptr(&next), target });
		if (walk(target, out) < 0)
			return -1;
	}
	return 0;
}

/* Most paths have no link in them, which the kernel tells in three calls. A short one is walked in no more. */
static bool resolve_at_once(const char *path, struct resolved *out)
{
	enum { CALLS = 3 };
	int depth = 0;
	for (const char *at = path; (at = strchr(at, '/')); at++)
		depth++;
	if (depth <= CALLS)
		return false;
	struct stat status;
	AUTO_FD int fd = open_without_links(path);
	if (fd < 0 || fstat(fd, &status) < 0)
		return false;
	replace_text(&out->real, path_absolute("/", path));
	out->type = status.st_mode & S_IFMT;
	return true;
}

int resolve(const char *path, struct resolved *out)
{
	errno = ENOENT;
	if (*path != '/')
		return -1;
	return resolve_at_once(path, out) ? 0 : walk(path, out);
}

bool means_nothing_there(int code)
{
	return code == ENOENT || code == ENOTDIR || code == EACCES || code == ELOOP || code == ENAMETOOLONG;
}

void resolved_free(struct resolved *resolved)
{
	vec_each(link, &resolved->links) {
		free(link->path);
		free(link->target);
	}
	free(resolved->links.items);
	free(resolved->real);
	*resolved = (struct resolved){ 0 };
}

char *resolve_loosely(const char *path)
{
	char *real = realpath(path, NULL);
	if (real || streq(path, "/"))
		return real ? real : xstrdup(path);
	AUTO_FREE char *parent = path_parent(path);
	AUTO_FREE char *real_parent = resolve_loosely(parent);
	return path_join(real_parent, path_name(path));
}

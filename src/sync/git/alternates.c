#include "sync/git/alternates.h"

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"

enum { DIRECTORY_LIMIT = 64, DEPTH_LIMIT = 6 };

static void follow(const char *objects, struct strv *real, struct strv *named)
{
	AUTO_FREE char *dir = realpath(objects, NULL);
	if (!dir || strv_has(real, dir) || real->len >= DIRECTORY_LIMIT)
		return;
	/* The file can name any directory. */
	if (named && real->len && file_exists_in(dir, "pack") && file_exists_in(dir, "info"))
		strv_add(named, objects);
	strv_add(real, dir);

	AUTO_FREE char *path = path_join(dir, "info/alternates");
	AUTO_FREE char *text = file_read_text(AT_FDCWD, path);
	char *rest = text;
	for (const char *line; (line = strsep(&rest, "\n"));) {
		AUTO_FREE char *other = path_absolute(dir, line);
		if (*line && *line != '#')
			follow(other, real, named);
	}
}

void alternates_list(const char *objects, struct strv *real)
{
	follow(objects, real, NULL);
}

/* A submodule's name may have slashes, so dir is a repository or lies between two. */
static void search(const char *dir, int depth, struct strv *named)
{
	AUTO(strv) real = { 0 };
	AUTO_FREE char *objects = path_join(dir, "objects");
	bool is_repository = file_exists_in(dir, "HEAD");
	if (is_repository && file_exists_in(objects, "info/alternates"))
		follow(objects, &real, named);

	AUTO(strv) names = { 0 };
	AUTO_FREE char *modules = path_join(dir, is_repository ? "modules" : "");
	AUTO_FD int fd = depth < DEPTH_LIMIT ? dir_open(AT_FDCWD, modules) : -1;
	if (fd >= 0)
		dir_list_no_links(fd, &names);
	vec_each(name, &names) {
		AUTO_FREE char *below = path_join(modules, *name);
		search(below, depth + 1, named);
	}
}

void alternates_of_repository(const char *git_dir, struct strv *named)
{
	search(git_dir, 0, named);
}

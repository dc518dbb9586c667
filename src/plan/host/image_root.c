#include "plan/host/image_root.h"

#include <errno.h>
#include <linux/openat2.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/path.h"
#include "base/sys/mount.h"
#include "base/sys/tree.h"
#include "base/text.h"

static int find(const struct image_root *root, const char *path)
{
	AUTO_FD int dir = open(root->dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return dir < 0 ? -1 : open_in_root(dir, path, RESOLVE_NO_MAGICLINKS);
}

int image_root_open(const struct image_root *root, const char *path)
{
	struct stat status;
	AUTO_FD int found = find(root, path);
	if (found < 0 || fstat(found, &status) < 0)
		return -1;
	AUTO_FREE char *name = fd_path(found);
	errno = EINVAL;
	return S_ISREG(status.st_mode) ? open(name, O_RDONLY | O_CLOEXEC) : -1;
}

const char *image_root_search_path(const struct image_root *root)
{
	vec_each(variable, &root->environment)
		if (text_after(*variable, "PATH="))
			return text_after(*variable, "PATH=");
	return USUAL_PATH;
}

bool image_root_has_program(const struct image_root *root, const char *name)
{
	AUTO(strv) dirs = { 0 };
	const char *search = image_root_search_path(root);
	strv_split(&dirs, search, strlen(search), ':');
	vec_each(dir, &dirs) {
		AUTO_FREE char *path = path_join(*dir, name);
		AUTO_FD int file = image_root_open(root, path);
		if (file >= 0)
			return true;
	}
	return false;
}

bool image_root_fills(const struct image_root *root, const char *path)
{
	AUTO_FREE char *above = path_parent(path);
	AUTO_FD int parent = find(root, above);
	AUTO_FD int dir = parent < 0 ? -1 : dir_open(parent, path_name(path));
	return dir < 0 ? errno != ENOENT : dir_is_empty(dir) != 1;
}

void image_root_free(struct image_root *root)
{
	free(root->dir);
	free(root->home);
	free(root->layer);
	free(root->label);
	strv_free(&root->environment);
}

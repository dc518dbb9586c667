#include "layer/format.h"

#include <errno.h>
#include <stdio.h>
#include <sys/xattr.h>

#include "base/path.h"
#include "base/text.h"
#include "sys/file.h"
#include "sys/tree.h"

/* fuse-overlayfs falls back to these names where it can make no device node or set no attribute. */
#define WHITEOUT_PREFIX ".wh."
#define OPAQUE_FILE ".wh..wh..opq"

const char *const engine_names[] = { "fuse", "kernel", NULL };

static const char *const opaque_attributes[][4] = {
	[ENGINE_FUSE] = { "user.fuseoverlayfs.opaque", "user.overlay.opaque", "trusted.overlay.opaque" },
	[ENGINE_KERNEL] = { "user.overlay.opaque" },
};

bool layer_can_show(enum engine engine, const char *name)
{
	return engine == ENGINE_KERNEL || !text_after(name, WHITEOUT_PREFIX);
}

int layer_list(enum engine engine, int dir, struct strv *names)
{
	AUTO(strv) stored = { 0 };
	AUTO(strv) meant = { 0 };
	if (dir_list(dir, engine == ENGINE_KERNEL ? names : &stored) < 0)
		return -1;

	vec_each(item, &stored) {
		const char *hidden = text_after(*item, WHITEOUT_PREFIX);
		if (!hidden)
			strv_take(&meant, take_ptr(item));
		else if (*hidden && !streq(hidden, ".") && !streq(hidden, "..") && !streq(hidden, ".opq") &&
			 layer_can_show(engine, hidden))
			strv_add(&meant, hidden);
	}
	strv_sort(&meant);
	vec_each(item, &meant)
		if (!names->len || !streq(*vec_last(names), *item))
			strv_take(names, take_ptr(item));
	return 0;
}

static bool has_whiteout_file(enum engine engine, int dir, const char *name, struct stat *status)
{
	if (engine != ENGINE_FUSE || dir < 0)
		return false;
	AUTO_FREE char *marker = xasprintf(WHITEOUT_PREFIX "%s", name);
	return fstatat(dir, marker, status, AT_SYMLINK_NOFOLLOW) == 0;
}

static int remove_whiteout_file(enum engine engine, int dir, const char *name)
{
	AUTO_FREE char *marker = xasprintf(WHITEOUT_PREFIX "%s", name);
	return engine != ENGINE_FUSE || tree_remove(dir, marker) == 0 || errno == ENAMETOOLONG ? 0 : -1;
}

int layer_stat(enum engine engine, int dir, const char *name, struct stat *status)
{
	if (file_status(dir, name, status) < 0)
		return -1;
	if (S_ISCHR(status->st_mode) && status->st_rdev == 0) {
		status->st_mode = 0;
		return LAYER_WHITEOUT;
	}
	if (status->st_mode)
		return LAYER_PRESENT;
	bool hidden = has_whiteout_file(engine, dir, name, status);
	status->st_mode = 0;
	return hidden ? LAYER_WHITEOUT : LAYER_ABSENT;
}

int layer_is_opaque(enum engine engine, int parent, const char *name, int dir)
{
	for (const char *const *attribute = opaque_attributes[engine]; *attribute; attribute++) {
		char value[2];
		ssize_t len = fgetxattr(dir, *attribute, value, sizeof(value));
		if (len == 1 && value[0] == 'y')
			return 1;
		if (len < 0 && errno != ENODATA && errno != ENOTSUP && errno != ERANGE)
			return -1;
	}
	struct stat marker;
	return engine == ENGINE_FUSE &&
	       (file_exists(dir, OPAQUE_FILE) || has_whiteout_file(engine, parent, name, &marker));
}

int layer_covers(enum engine engine, int upper, const char *path)
{
	AUTO_FREE char *copy = xstrdup(path);
	AUTO_FD int dir = dup_fd(upper);
	if (dir < 0 && upper >= 0)
		return -1;
	char *rest = copy;
	for (const char *name; (name = strsep(&rest, "/"));) {
		struct stat status;
		if (!layer_can_show(engine, name))
			return 1;
		int entry = layer_stat(engine, dir, name, &status);
		if (entry == LAYER_ABSENT) { /* A name further down may yet be one that the engine cannot show. */
			close_fd(&dir);
			continue;
		}
		if (entry != LAYER_PRESENT || !rest || !S_ISDIR(status.st_mode))
			return entry < 0 && errno != EACCES ? -1 : 1;
		AUTO_FD int below = dir_open(dir, name);
		int opaque = below < 0 ? -1 : layer_is_opaque(engine, dir, name, below);
		if (opaque)
			return opaque < 0 && errno != EACCES ? -1 : 1;
		replace_fd(&dir, take_fd(&below));
	}
	return 0;
}

static int make_marker(int dir, const char *name)
{
	return mknodat(dir, name, S_IFREG | 0600, 0) < 0 && errno != EEXIST ? -1 : 0;
}

int layer_set_opaque(enum engine engine, int dir)
{
	if (fsetxattr(dir, opaque_attributes[engine][0], "y", 1, 0) == 0)
		return 0;
	return engine == ENGINE_FUSE ? make_marker(dir, OPAQUE_FILE) : -1;
}

int layer_clear_opaque(enum engine engine, int parent, const char *name, int dir)
{
	for (const char *const *attribute = opaque_attributes[engine]; *attribute; attribute++)
		if (fgetxattr(dir, *attribute, NULL, 0) >= 0 && fremovexattr(dir, *attribute) < 0)
			return -1;
	if (engine != ENGINE_FUSE)
		return 0;
	if (tree_remove(dir, OPAQUE_FILE) < 0 || remove_whiteout_file(engine, dir, ".opq") < 0)
		return -1;
	return remove_whiteout_file(engine, parent, name);
}

int layer_add_whiteout(enum engine engine, int dir, const char *name)
{
	if (mknodat(dir, name, S_IFCHR, 0) == 0)
		return 0;
	struct stat status;
	if (errno == EEXIST)
		return layer_stat(engine, dir, name, &status) == LAYER_WHITEOUT ? 0 : -1;
	if (engine != ENGINE_FUSE || errno == ENOSPC || errno == EDQUOT)
		return -1;
	AUTO_FREE char *marker = xasprintf(WHITEOUT_PREFIX "%s", name);
	return make_marker(dir, marker);
}

int layer_remove(enum engine engine, int dir, const char *name)
{
	return remove_whiteout_file(engine, dir, name) < 0 ? -1 : tree_remove(dir, name);
}

int layer_move(enum engine engine, int from, int to, const char *name)
{
	if (renameat(from, name, to, name) < 0 && (errno != ENOENT || layer_add_whiteout(engine, to, name) < 0))
		return -1;
	return remove_whiteout_file(engine, from, name);
}

int layer_replace(enum engine engine, int from, const char *directory, int to, const char *name)
{
	if (renameat2(from, directory, to, name, RENAME_EXCHANGE) == 0)
		return file_remove(from, directory);
	if ((errno != EINVAL && errno != ENOENT) || file_remove(to, name) < 0 ||
	    renameat(from, directory, to, name) < 0)
		return -1;
	return remove_whiteout_file(engine, to, name);
}

bool layer_was_copied_up(enum engine engine, int dir, const char *name, const char *path)
{
	AUTO_FREE char *parent = fd_path(dir);
	AUTO_FREE char *entry = path_join(parent, name);
	if (engine == ENGINE_KERNEL)
		return lgetxattr(entry, "user.overlay.origin", NULL, 0) >= 0;

	/* The value ends in a NUL. */
	size_t size = strlen(path) + 1;
	AUTO_FREE char *origin = xcalloc(size + 1, 1);
	return lgetxattr(entry, "user.fuseoverlayfs.origin", origin, size) >= 0 && streq(origin, path);
}

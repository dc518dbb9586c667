#include "state/whiteout.h"

#include <errno.h>
#include <stdio.h>
#include <sys/xattr.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"

/* fuse-overlayfs falls back to these names where it can make no device node or set no attribute. */
#define WHITEOUT_PREFIX ".wh."
#define OPAQUE_FILE ".wh..wh..opq"

const char *const engine_names[] = { "fuse", "kernel", NULL };

/* The first is the one that is written, so that a mark that was set for one engine holds on the other. */
static const char *const opaque_attributes[][4] = {
	[ENGINE_FUSE] = { "user.overlay.opaque", "user.fuseoverlayfs.opaque", "trusted.overlay.opaque" },
	[ENGINE_KERNEL] = { "user.overlay.opaque" },
};

bool layer_can_hold(enum engine engine, const char *name)
{
	return engine == ENGINE_KERNEL || !text_after(name, WHITEOUT_PREFIX);
}

const char *layer_whiteout_target(const char *stored)
{
	const char *name = text_after(stored, WHITEOUT_PREFIX);
	return name && *name && !streq(name, ".") && !streq(name, "..") && !streq(name, ".opq") &&
			       layer_can_hold(ENGINE_FUSE, name)
		       ? name
		       : NULL;
}

int layer_list(enum engine engine, int dir, struct strv *names)
{
	if (engine == ENGINE_KERNEL)
		return dir_list(dir, names);

	AUTO(strv) stored = { 0 };
	if (dir_list(dir, &stored) < 0)
		return -1;
	vec_each(item, &stored) {
		const char *covered = layer_whiteout_target(*item);
		if (covered)
			strv_add(names, covered);
		else if (layer_can_hold(engine, *item))
			strv_take(names, take_ptr(item));
	}
	strv_sort_unique(names);
	return 0;
}

static bool has_whiteout_file(enum engine engine, int dir, const char *name, struct stat *status)
{
	if (engine != ENGINE_FUSE || dir < 0 || !layer_can_hold(engine, name))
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
	if (file_status(layer_can_hold(engine, name) ? dir : -1, name, status) < 0)
		return -1;
	if (layer_is_whiteout(status)) {
		status->st_mode = 0;
		return LAYER_WHITEOUT;
	}
	if (status->st_mode)
		return LAYER_PRESENT;
	bool hidden = has_whiteout_file(engine, dir, name, status);
	status->st_mode = 0;
	return hidden ? LAYER_WHITEOUT : LAYER_ABSENT;
}

bool layer_owns_attribute(const char *name)
{
	return text_after(name, "user.overlay.") || text_after(name, "user.fuseoverlayfs.");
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
		if (!layer_can_hold(engine, name))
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

static int add_whiteout_file(int dir, const char *name)
{
	AUTO_FREE char *marker = xasprintf(WHITEOUT_PREFIX "%s", name);
	return make_marker(dir, marker);
}

int layer_add_whiteout(enum engine engine, int dir, const char *name)
{
	if (mknodat(dir, name, S_IFCHR, 0) == 0)
		return 0;
	struct stat status;
	if (errno == EEXIST)
		return layer_stat(engine, dir, name, &status) == LAYER_WHITEOUT ? 0 : -1;
	return engine != ENGINE_FUSE || errno == ENOSPC || errno == EDQUOT ? -1 : add_whiteout_file(dir, name);
}

/* An entry counts for more than a whiteout file beside it, so adding one changes nothing until the entry goes. */
int layer_rename(int from, const char *name, int to, const char *new_name, bool cover)
{
	if (renameat2(from, name, to, new_name, cover ? RENAME_WHITEOUT : 0) == 0)
		return 0;
	if (cover && (errno == EINVAL || errno == EPERM))
		return add_whiteout_file(from, name) < 0 ? -1 : layer_rename(from, name, to, new_name, false);

	struct stat status;
	if (errno != ENOTDIR || layer_stat(ENGINE_FUSE, to, new_name, &status) != LAYER_WHITEOUT)
		return -1;
	if (renameat2(from, name, to, new_name, RENAME_EXCHANGE) == 0)
		return cover ? 0 : unlinkat(from, name, 0);
	if (errno != EINVAL || add_whiteout_file(to, new_name) < 0 || unlinkat(to, new_name, 0) < 0)
		return -1;
	return layer_rename(from, name, to, new_name, cover);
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

	/* Only the daemon's own copy-up sets this, as under the shell script. The value ends in a NUL. */
	size_t size = strlen(path) + 1;
	AUTO_FREE char *origin = xcalloc(size + 1, 1);
	return lgetxattr(entry, "user.fuseoverlayfs.origin", origin, size) >= 0 && streq(origin, path);
}

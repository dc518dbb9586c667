#include "sandbox/mountpoint.h"

#include <errno.h>
#include <sys/statvfs.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/mount.h"

enum { LINK_LIMIT = 40 };

/* From what the kernel has at hand, so that an overlay whose daemon is still starting need not answer. */
static int peek(int fd, struct statx *status)
{
	return statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE | STATX_MNT_ID, status);
}

static dev_t device_of(const struct statx *status)
{
	return (dev_t)status->stx_dev_major << 32 | status->stx_dev_minor;
}

static bool has_id(const struct mount_ids *ids, uint64_t id)
{
	vec_each(listed, ids)
		if (*listed == id)
			return true;
	return false;
}

int mount_table_add_tmpfs(struct mount_table *mounts, int tmpfs)
{
	struct statx status;
	if (peek(tmpfs, &status) < 0)
		return -1;
	vec_push(&mounts->tmpfs_devices, device_of(&status));
	return 0;
}

bool mount_table_in_tmpfs(const struct mount_table *mounts, int fd)
{
	struct statx status;
	return peek(fd, &status) == 0 && has_id(&mounts->tmpfs_devices, device_of(&status));
}

int mount_table_add_image(struct mount_table *mounts, int tree)
{
	struct statx status;
	if (peek(tree, &status) < 0)
		return -1;
	vec_push(&mounts->image_ids, status.stx_mnt_id);
	return 0;
}

static bool in_image(const struct mount_table *mounts, int fd)
{
	struct statx status;
	return mounts->image_ids.len && peek(fd, &status) == 0 && has_id(&mounts->image_ids, status.stx_mnt_id);
}

/* Leaves ENOENT only for a clear no, so that a failure is not taken for a path that may be missing. */
bool mount_table_can_create(const struct mount_table *mounts, int fd)
{
	struct statx status;
	if (peek(fd, &status) < 0)
		return false;
	errno = ENOENT;
	return has_id(&mounts->tmpfs_devices, device_of(&status)) || has_id(&mounts->image_ids, status.stx_mnt_id);
}

int mount_table_clone_kept(struct mount_table *mounts, const char *kept, const char *path, mode_t mode,
			   unsigned attributes)
{
	if (!mounts->kept) {
		mounts->kept = xcalloc(1, sizeof(*mounts->kept));
		*mounts->kept = (struct kept_mounts)KEPT_MOUNTS_INIT;
		if (kept_mounts_open(mounts->kept, kept) < 0)
			return -1;
	}
	struct statx status;
	AUTO_FD int dir = kept_mounts_open_directory(mounts->kept, path, mode);
	AUTO_FD int tree = dir < 0 ? -1 : mount_clone(dir, "", attributes);
	if (tree < 0 || peek(tree, &status) < 0)
		return -1;
	vec_push(&mounts->kept_ids, status.stx_mnt_id);
	return take_fd(&tree);
}

bool mount_table_in_kept(const struct mount_table *mounts, int fd)
{
	struct statx status;
	return mounts->kept && peek(fd, &status) == 0 && has_id(&mounts->kept_ids, status.stx_mnt_id);
}

int mount_table_add_attached(struct mount_table *mounts, const char *path, int tree)
{
	vec_push(&mounts->attached,
		 (struct attached_mount){ path, dup_fd(tree), mount_table_in_kept(mounts, tree) });
	return vec_last(&mounts->attached)->tree < 0 ? -1 : 0;
}

/* The deepest attached mount that holds path. They are listed parents first. */
static struct attached_mount nearest_attached(const struct mount_table *mounts, const char *path)
{
	vec_each_reverse(attached, &mounts->attached)
		if (path_within(path, attached->path))
			return *attached;
	return (struct attached_mount){ "/", mounts->root,
					mounts->has_other_root && mount_table_in_kept(mounts, mounts->root) };
}

/* Prevents a mount point from being made among the host's files. */
static int open_or_make(const struct mount_table *mounts, int dir, const char *name, mode_t type)
{
	int fd = openat(dir, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	if (fd >= 0 || errno != ENOENT || !type)
		return fd;
	if (!mount_table_can_create(mounts, dir))
		return -1;
	if ((S_ISDIR(type) ? mkdirat(dir, name, 0755) : mknodat(dir, name, S_IFREG | 0600, 0)) < 0 &&
	    errno != EEXIST)
		return -1;
	return openat(dir, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
}

/*
 * Prevents a link that an earlier sandbox left in a writable directory of the host's from leading a mount
 * elsewhere.
 */
static bool may_follow(const struct mount_table *mounts, int dir)
{
	struct statvfs mount;
	return mount_table_can_create(mounts, dir) || (fstatvfs(dir, &mount) == 0 && (mount.f_flag & ST_RDONLY));
}

static int open_kept(const struct mount_table *mounts, int dir, const char *path, mode_t type, bool is_last)
{
	mode_t mode = type == S_IFREG ? S_IFREG | 0600 : S_IFDIR | 0755;
	if (type && kept_mounts_provide(mounts->kept, dir, path, mode, is_last && type != S_IFDIR) < 0)
		return -1;
	return open_or_make(mounts, dir, path_name(path), 0);
}

/*
 * Looks path up one name at a time, so that the kernel follows no link by itself, and replaces it by the path that
 * leads to the same place without links.
 */
static int walk(const struct mount_table *mounts, char **path, mode_t type, int links)
{
	struct attached_mount start = nearest_attached(mounts, *path);
	const char *below = path_below(*path, start.path);
	AUTO_FREE char *copy = xstrdup(below);
	AUTO_FD int dir = dup_fd(start.tree);
	bool in_kept = start.is_kept;
	char *rest = *copy ? copy : NULL;
	for (const char *name; dir >= 0 && (name = strsep(&rest, "/"));) {
		AUTO_FREE char *here = xstrndup(*path, (size_t)(below - *path) + (size_t)(name - copy));
		AUTO_FREE char *entry = xasprintf("%s%s", here, name);
		mode_t wanted = rest && type ? S_IFDIR : type;
		AUTO_FD int next = in_kept ? open_kept(mounts, dir, entry, wanted, !rest)
					   : open_or_make(mounts, dir, name, wanted);
		struct statx status;
		if (next < 0 || peek(next, &status) < 0)
			return -1;
		if (!S_ISLNK(status.stx_mode) || (!rest && type == S_IFREG && in_image(mounts, dir))) {
			in_kept = has_id(&mounts->kept_ids, status.stx_mnt_id);
			replace_fd(&dir, take_fd(&next));
			continue;
		}

		bool allowed = in_kept ? kept_mounts_made_link(mounts->kept, entry)
				       : may_follow(mounts, dir) &&
						 (rest || type != MOUNT_POINT || !in_image(mounts, dir));
		AUTO_FREE char *target = allowed && links < LINK_LIMIT ? link_read(next, "") : NULL;
		if (!target) {
			errno = ELOOP;
			return -1;
		}
		AUTO_FREE char *there = path_absolute(here, target);
		replace_text(path, path_join(there, rest ? rest : ""));
		return walk(mounts, path, type, links + 1);
	}
	return take_fd(&dir);
}

int mountpoint_open(const struct mount_table *mounts, const char *path, mode_t type)
{
	AUTO_FREE char *real = xstrdup(path);
	return walk(mounts, &real, type, 0);
}

int mountpoint_open_parent(const struct mount_table *mounts, const char *path, char **real)
{
	AUTO_FREE char *parent = path_parent(path);
	int dir = walk(mounts, &parent, S_IFDIR, 0);
	*real = path_join(parent, path_name(path));
	return dir;
}

const char *mount_table_find_covered(const struct mount_table *mounts)
{
	vec_each(attached, &mounts->attached) {
		AUTO_FD int seen = open_in_root(mounts->root, attached->path, 0);
		struct statx there;
		struct statx tree;
		if (seen < 0 || peek(seen, &there) < 0 || peek(attached->tree, &tree) < 0 ||
		    there.stx_mnt_id != tree.stx_mnt_id)
			return attached->path;
	}
	return NULL;
}

void mount_table_free(struct mount_table *mounts)
{
	close_fd(&mounts->root);
	vec_each(attached, &mounts->attached)
		close_fd(&attached->tree);
	if (mounts->has_scratch)
		close_fd(&mounts->scratch);
	if (mounts->kept)
		kept_mounts_free(mounts->kept);
	free(mounts->kept);
	free(mounts->kept_ids.items);
	free(mounts->attached.items);
	free(mounts->image_ids.items);
	free(mounts->tmpfs_devices.items);
}

#include "sandbox/mountpoint.h"

#include <errno.h>
#include <sys/statvfs.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/mount.h"
#include "base/text.h"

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

int places_own(struct places *places, int tmpfs)
{
	struct statx status;
	if (peek(tmpfs, &status) < 0)
		return -1;
	vec_push(&places->own, device_of(&status));
	return 0;
}

bool places_owns(const struct places *places, int fd)
{
	struct statx status;
	if (peek(fd, &status) < 0)
		return false;
	vec_each(device, &places->own)
		if (*device == device_of(&status))
			return true;
	return false;
}

int places_add_room(struct places *places, int tree)
{
	struct statx status;
	if (peek(tree, &status) < 0)
		return -1;
	vec_push(&places->roomy, status.stx_mnt_id);
	return 0;
}

static bool is_roomy(const struct places *places, int fd)
{
	struct statx status;
	if (!places->roomy.len || peek(fd, &status) < 0)
		return false;
	vec_each(mount, &places->roomy)
		if (*mount == status.stx_mnt_id)
			return true;
	return false;
}

bool places_have_room(const struct places *places, int fd)
{
	return places_owns(places, fd) || is_roomy(places, fd);
}

int places_clone_kept(struct places *places, const char *kept, const char *path, mode_t mode, unsigned attributes)
{
	if (!places->kept) {
		places->kept = xcalloc(1, sizeof(*places->kept));
		*places->kept = (struct kept_mounts)KEPT_MOUNTS_INIT;
		if (kept_mounts_open(places->kept, kept) < 0)
			return -1;
	}
	struct statx status;
	AUTO_FD int dir = kept_mounts_open_directory(places->kept, path, mode);
	AUTO_FD int tree = dir < 0 ? -1 : mount_clone(dir, "", attributes);
	if (tree < 0 || peek(tree, &status) < 0)
		return -1;
	vec_push(&places->kept_ids, status.stx_mnt_id);
	return take_fd(&tree);
}

static bool is_kept(const struct places *places, const struct statx *status)
{
	vec_each(mount, &places->kept_ids)
		if (*mount == status->stx_mnt_id)
			return true;
	return false;
}

bool places_keep(const struct places *places, int fd)
{
	struct statx status;
	return places->kept && peek(fd, &status) == 0 && is_kept(places, &status);
}

int places_mark(struct places *places, const char *path, int tree)
{
	vec_push(&places->landmarks, (struct landmark){ path, dup_fd(tree), places_keep(places, tree) });
	return vec_last(&places->landmarks)->tree < 0 ? -1 : 0;
}

/* They come parents first. */
static struct landmark nearest_landmark(const struct places *places, const char *path)
{
	vec_each_reverse(landmark, &places->landmarks)
		if (path_within(path, landmark->path))
			return *landmark;
	return (struct landmark){ "/", places->root, places->has_other_root && places_keep(places, places->root) };
}

static int open_or_make(const struct places *places, int dir, const char *name, mode_t type)
{
	int fd = openat(dir, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	if (fd >= 0 || errno != ENOENT || !type)
		return fd;
	if (!places_have_room(places, dir)) {
		errno = ENOENT;
		return -1;
	}
	if ((S_ISDIR(type) ? mkdirat(dir, name, 0755) : mknodat(dir, name, S_IFREG | 0600, 0)) < 0 &&
	    errno != EEXIST)
		return -1;
	return openat(dir, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
}

static bool may_follow(const struct places *places, int dir)
{
	struct statvfs mount;
	return places_have_room(places, dir) || (fstatvfs(dir, &mount) == 0 && (mount.f_flag & ST_RDONLY));
}

static int open_kept(const struct places *places, int dir, const char *path, mode_t type, bool is_last)
{
	mode_t mode = type == S_IFREG ? S_IFREG | 0600 : S_IFDIR | 0755;
	if (type && kept_mounts_provide(places->kept, dir, path, mode, is_last && type != S_IFDIR) < 0)
		return -1;
	return open_or_make(places, dir, path_name(path), 0);
}

/* Replaces path by the one that leads to the same place without links. */
static int walk(const struct places *places, char **path, mode_t type, int links)
{
	struct landmark start = nearest_landmark(places, *path);
	const char *below = path_below(*path, start.path);
	AUTO_FREE char *copy = xstrdup(below);
	AUTO_FD int dir = dup_fd(start.tree);
	bool in_kept = start.is_kept;
	char *rest = *copy ? copy : NULL;
	for (const char *name; dir >= 0 && (name = strsep(&rest, "/"));) {
		AUTO_FREE char *here = xstrndup(*path, (size_t)(below - *path) + (size_t)(name - copy));
		AUTO_FREE char *entry = xasprintf("%s%s", here, name);
		mode_t wanted = rest && type ? S_IFDIR : type;
		AUTO_FD int next = in_kept ? open_kept(places, dir, entry, wanted, !rest)
					   : open_or_make(places, dir, name, wanted);
		struct statx status;
		if (next < 0 || peek(next, &status) < 0)
			return -1;
		if (!S_ISLNK(status.stx_mode) || (!rest && type == S_IFREG && is_roomy(places, dir))) {
			in_kept = is_kept(places, &status);
			replace_fd(&dir, take_fd(&next));
			continue;
		}

		bool allowed = in_kept ? kept_mounts_made_link(places->kept, entry)
				       : may_follow(places, dir) &&
						 (rest || type != MOUNT_POINT || !is_roomy(places, dir));
		AUTO_FREE char *target = allowed && links < LINK_LIMIT ? link_read(next, "") : NULL;
		if (!target) {
			errno = ELOOP;
			return -1;
		}
		AUTO_FREE char *there = path_absolute(here, target);
		replace_text(path, path_join(there, rest ? rest : ""));
		return walk(places, path, type, links + 1);
	}
	return take_fd(&dir);
}

int place_open(const struct places *places, const char *path, mode_t type)
{
	AUTO_FREE char *real = xstrdup(path);
	return walk(places, &real, type, 0);
}

int place_open_parent(const struct places *places, const char *path, char **real)
{
	AUTO_FREE char *parent = path_parent(path);
	int dir = walk(places, &parent, S_IFDIR, 0);
	*real = path_join(parent, path_name(path));
	return dir;
}

const char *places_find_covered(const struct places *places)
{
	vec_each(landmark, &places->landmarks) {
		AUTO_FD int seen = open_in_root(places->root, landmark->path, 0);
		struct statx there;
		struct statx tree;
		if (seen < 0 || peek(seen, &there) < 0 || peek(landmark->tree, &tree) < 0 ||
		    there.stx_mnt_id != tree.stx_mnt_id)
			return landmark->path;
	}
	return NULL;
}

void places_free(struct places *places)
{
	close_fd(&places->root);
	vec_each(landmark, &places->landmarks)
		close_fd(&landmark->tree);
	if (places->has_scratch)
		close_fd(&places->scratch);
	if (places->kept)
		kept_mounts_free(places->kept);
	free(places->kept);
	free(places->kept_ids.items);
	free(places->landmarks.items);
	free(places->roomy.items);
	free(places->own.items);
}

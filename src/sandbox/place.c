#include "sandbox/place.h"

#include <errno.h>
#include <sys/statvfs.h>

#include "base/path.h"
#include "base/text.h"
#include "sys/file.h"
#include "sys/mount.h"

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

int places_mark(struct places *places, const char *path, int tree)
{
	if (!places->roomy.len)
		return 0;
	vec_push(&places->landmarks, (struct landmark){ path, dup_fd(tree) });
	return vec_last(&places->landmarks)->tree < 0 ? -1 : 0;
}

/* They come parents first. */
static struct landmark nearest_landmark(const struct places *places, const char *path)
{
	vec_each_reverse(landmark, &places->landmarks)
		if (path_within(path, landmark->path))
			return *landmark;
	return (struct landmark){ "/", places->root };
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

static int walk(const struct places *places, const char *path, mode_t type, int links)
{
	struct landmark start = nearest_landmark(places, path);
	const char *below = path_below(path, start.path);
	AUTO_FREE char *copy = xstrdup(below);
	AUTO_FD int dir = dup_fd(start.tree);
	char *rest = *copy ? copy : NULL;
	for (const char *name; dir >= 0 && (name = strsep(&rest, "/"));) {
		AUTO_FD int next = open_or_make(places, dir, name, rest && type ? S_IFDIR : type);
		struct statx status;
		if (next < 0 || peek(next, &status) < 0)
			return -1;
		if (!S_ISLNK(status.stx_mode) || (!rest && type == S_IFREG && is_roomy(places, dir))) {
			replace_fd(&dir, take_fd(&next));
			continue;
		}

		bool allowed = links < LINK_LIMIT && may_follow(places, dir) &&
			       (rest || type != MOUNT_POINT || !is_roomy(places, dir));
		AUTO_FREE char *target = allowed ? link_read(next, "") : NULL;
		if (!target) {
			errno = ELOOP;
			return -1;
		}
		AUTO_FREE char *here = xstrndup(path, (size_t)(below - path) + (size_t)(name - copy));
		AUTO_FREE char *there = path_absolute(here, target);
		AUTO_FREE char *onward = path_join(there, rest ? rest : "");
		return walk(places, onward, type, links + 1);
	}
	return take_fd(&dir);
}

int place_open(const struct places *places, const char *path, mode_t type)
{
	return walk(places, path, type, 0);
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
	free(places->landmarks.items);
	free(places->roomy.items);
	free(places->own.items);
}

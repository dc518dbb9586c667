#include "run/image/cache.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>

#include "base/path.h"
#include "base/sys/fd.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "base/vec.h"
#include "state/format.h"

#define NAMES "names"

enum { CACHE_FORMAT = 1, HEX_LENGTH = 64 };

int cache_open(struct cache *cache, const struct state *state, bool create, struct error *err)
{
	cache->path = path_join(state->user->real_state, "images");
	cache->dir = (create ? dir_ensure : dir_open)(AT_FDCWD, cache->path);
	if (cache->dir < 0)
		return errno == ENOENT && !create ? 0 : fail_errno(err, "cannot open %s", cache->path);
	int format = format_read(cache->dir, cache->path, CACHE_FORMAT, err);
	if (!format && create && format_write(cache->dir, CACHE_FORMAT) < 0)
		return fail_errno(err, "cannot set up %s", cache->path);
	return format < 0 ? -1 : 0;
}

void cache_free(struct cache *cache)
{
	close_fd(&cache->dir);
	free(cache->path);
}

static bool is_hex(const char *name)
{
	return strlen(name) == HEX_LENGTH && !name[strspn(name, "0123456789abcdef")];
}

void cache_list(const struct cache *cache, struct strv *images, struct strv *work)
{
	AUTO(strv) dirs = { 0 };
	AUTO(strv) others = { 0 };
	if (cache->dir >= 0)
		dir_list_apart(cache->dir, &dirs, &others);
	strv_sort(&dirs);
	vec_each(name, &dirs)
		if (is_hex(*name) || (work && **name == '.'))
			strv_add(is_hex(*name) ? images : work, *name);
}

int image_read_record(int dir, struct strv *record)
{
	strv_free(record);
	if (file_read_list(dir, IMAGE_RECORD, record) < 0)
		return -1;
	errno = EBADMSG;
	return record->len < IMAGE_VARIABLES ? -1 : 0;
}

bool cache_find(const struct cache *cache, const char *hex, struct image *image)
{
	AUTO_FD int dir = is_hex(hex) ? dir_open_locked(cache->dir, hex, LOCK_SH) : -1;
	if (dir < 0 || image_read_record(dir, &image->record) < 0)
		return false;
	replace_text(&image->root, xasprintf("%s/%s/" IMAGE_ROOT, cache->path, hex));
	replace_fd(&image->dir, take_fd(&dir));
	return true;
}

bool cache_find_by_key(const struct cache *cache, const char *key, struct image *image)
{
	AUTO_FREE char *name = path_join(NAMES, key);
	AUTO_FREE char *hex = link_read(cache->dir, name);
	return hex && cache_find(cache, hex, image);
}

/* A name that is lost costs only another fetch. */
void cache_name(const struct cache *cache, const char *key, const struct image *image)
{
	AUTO_FD int names = dir_ensure(cache->dir, NAMES);
	AUTO_FREE char *temporary = xasprintf(".%d", getpid());
	if (symlinkat(image->record.items[IMAGE_DIGEST] + strlen(DIGEST_PREFIX), names, temporary) < 0 ||
	    renameat(names, temporary, names, key) < 0)
		file_remove(names, temporary);
}

int cache_begin_work(const struct cache *cache, const char *key, struct report *report, struct error *err)
{
	AUTO_FREE char *name = xasprintf(".%s", key);
	for (int how = LOCK_EX | LOCK_NB;;) {
		AUTO_FD int work = mkdirat(cache->dir, name, 0700) < 0 && errno != EEXIST
					   ? -1
					   : dir_open_locked(cache->dir, name, how);
		if (work >= 0 && dir_clear(work) == 0)
			return take_fd(&work);
		if (work < 0 && errno == EWOULDBLOCK) {
			report_note(report, "waiting for another agentwrap that fetches this image");
			how = LOCK_EX;
		} else if (work >= 0 || errno != ENOENT || !file_exists(AT_FDCWD, cache->path)) {
			return fail_errno(err, "cannot work in %s", cache->path);
		}
	}
}

/* One that is there already is replaced, unless it is in use, so that fetching anew repairs it. */
int cache_publish(const struct cache *cache, int work, const char *hex, struct image *image, struct error *err)
{
	if (syncfs(work) < 0 || (cache_remove(cache, hex, false) < 0 && errno != ENOENT) ||
	    (renameat(work, "image", cache->dir, hex) < 0 && errno != ENOTEMPTY && errno != EEXIST) ||
	    !cache_find(cache, hex, image))
		return fail_errno(err, "cannot keep the image in %s", cache->path);
	return 0;
}

void cache_forget_names(const struct cache *cache, const char *hex)
{
	AUTO_FD int names = dir_open(cache->dir, NAMES);
	AUTO(strv) keys = { 0 };
	if (names >= 0)
		dir_list(names, &keys);
	vec_each(key, &keys) {
		AUTO_FREE char *target = link_read(names, *key);
		if (same_text(target, hex))
			file_remove(names, *key);
	}
}

int cache_remove(const struct cache *cache, const char *name, bool dry_run)
{
	AUTO_FD int dir = dir_open_locked(cache->dir, name, LOCK_EX | LOCK_NB);
	if (dir < 0)
		return errno == EWOULDBLOCK ? 0 : -1;
	AUTO_FREE char *removed = xasprintf(".removed-%d", getpid());
	if (!dry_run &&
	    (tree_remove(cache->dir, removed) < 0 || renameat(cache->dir, name, cache->dir, removed) < 0 ||
	     tree_remove(cache->dir, removed) < 0))
		return -1;
	return 1;
}

void image_free(struct image *image)
{
	free(image->root);
	strv_free(&image->record);
	close_fd(&image->dir);
}

/*
 * The unpacked images, in "images" in the state:
 *
 *     HEX/root/    the files of the image whose manifest has the digest sha256:HEX; never written again
 *     HEX/record   fields that end in NUL:  DIGEST  SOURCE  BYTES  and each variable of its environment
 *     names/KEY    a link to the HEX that a source gave when it was last fetched
 *     .KEY/        the work directory in which that source is fetched and unpacked
 *
 * Whoever uses an image holds a shared flock on its directory.
 */
#pragma once

#include "base/sys/report.h"
#include "state/state.h"

#define IMAGE_ROOT "root"
#define IMAGE_RECORD "record"
#define DIGEST_PREFIX "sha256:"

/* A box has such a record too. */
enum { IMAGE_DIGEST, IMAGE_SOURCE, IMAGE_BYTES, IMAGE_VARIABLES };

struct image {
	char *root; /* NULL until it is open */
	struct strv record;
	int dir;
};

#define IMAGE_INIT        \
	{                 \
		.dir = -1 \
	}

struct cache {
	char *path;
	int dir; /* -1 while it does not exist */
};

#define CACHE_INIT        \
	{                 \
		.dir = -1 \
	}

int cache_open(struct cache *cache, const struct state *state, bool create, struct error *err);
void cache_free(struct cache *cache);

/* Adds the HEX of each image, or the name of each work directory. */
void cache_list(const struct cache *cache, struct strv *images, struct strv *work);
/* Both return whether there is such an image, and open it. */
bool cache_find(const struct cache *cache, const char *hex, struct image *image);
bool cache_find_by_key(const struct cache *cache, const char *key, struct image *image);
void cache_name(const struct cache *cache, const char *key, const struct image *image);

/* Returns the empty work directory of a key, once no other process has it. */
int cache_begin_work(const struct cache *cache, const char *key, struct report *report, struct error *err);
/* Makes an image of the directory "image" in work, and opens it. */
int cache_publish(const struct cache *cache, int work, const char *hex, struct image *image, struct error *err);
/*
 * Removes an image or a work directory. Returns 0 if it is in use, and 1 if it is gone or would be. -1 sets errno.
 */
int cache_remove(const struct cache *cache, const char *name, bool dry_run);
void cache_forget_names(const struct cache *cache, const char *hex);

/* -1 sets errno. */
int image_read_record(int dir, struct strv *record);
void image_free(struct image *image);

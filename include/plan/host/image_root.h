/* A root file system other than the host's: an image, or a box. What it holds is hostile. */
#pragma once

#include "base/strv.h"
#include "config/mounts.h"

#define USUAL_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

struct image_root {
	char *dir;   /* without links; NULL for the host's own root */
	char *home;  /* of a box, whose two directories are written in place; else NULL */
	char *layer; /* of an image: the directory that takes a run's changes to it */
	char *label;
	struct strv environment;
	bool is_foreign; /* it belongs to another user */
	struct origin origin;
};

/* Opens a regular file for reading, following links only within the root. -1 sets errno. */
int image_root_open(const struct image_root *root, const char *path);
/* The root's own PATH, or the usual one. */
const char *image_root_search_path(const struct image_root *root);
bool image_root_has_program(const struct image_root *root, const char *name);
/* Whether it has anything but an empty directory at path. */
bool image_root_fills(const struct image_root *root, const char *path);

void image_root_free(struct image_root *root);

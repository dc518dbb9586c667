/* The images and the box of a run: finding or making them, and holding them while it lasts. */
#pragma once

#include "cmd/actions.h"
#include "run/image/box.h"

struct roots {
	struct image_root own;
	VEC(struct image_root) of_sidecars;
	VEC(struct image) images;
	struct box box;
	struct strv record; /* for the sandboxes to record */
};

#define ROOTS_INIT              \
	{                       \
		.box = BOX_INIT \
	}

/* sandbox is the first project's. A dry run fetches and makes nothing. */
int roots_open(struct roots *roots, const struct context *context, const struct sandbox *sandbox,
	       struct error *err);
/* After a run in a box: warns if that holds files where a project was mounted. */
void roots_warn_of_files_under_mount(const struct roots *roots, const struct context *context, const char *place);
void roots_free(struct roots *roots);

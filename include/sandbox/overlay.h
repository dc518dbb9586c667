/* Mounts one overlay, on either engine. */
#pragma once

#include "layer/format.h"
#include "plan/plan.h"

struct overlay {
	const struct step *step;
	char *dir; /* holds upper/, work/ and stubs/ */
	enum engine engine;
	const struct strv *hidden; /* optional: the patterns of --hide; borrowed */
	bool has_stubs;
};

struct overlays {
	struct overlay *items;
	size_t len;
	size_t capacity;
	char *fuse_program; /* NULL if no overlay needs it */
};

/* A mounted overlay, as the supervisor reaches it from outside. */
struct live_overlay {
	const struct overlay *overlay;
	int root;
	int context; /* of a project: from fspick(), which only init may call */
};

/*
 * On the host: readies the directories. A mount point that the project lacks goes into stubs/, a layer below the
 * project, so that it is neither made on the host nor a change.
 */
int overlay_prepare(struct overlay *overlay, const struct plan *plan, struct error *err);

/*
 * On the host, once it is mounted: removes the last run's work files and the mark of a volatile mount, and leaves
 * no mode that would stop the user's rm -r.
 */
void overlay_tidy(const struct overlay *overlay);

/* In init: returns the mount. On FUSE, *device gets the descriptor that a daemon must then serve. Sets the
 * engine of a step that tries the kernel's. */
int overlay_mount(struct overlay *overlay, int *device, struct error *err);

/*
 * Must come before any name is looked up in the mount, and waits for its daemon. Only one process may call it:
 * while a second holds its listing open, names are missing. That is init if the overlay holds steps, else the
 * supervisor.
 */
int overlay_awaken(const struct overlay *overlay, int root, struct error *err);
bool overlay_holds_steps(const struct overlay *overlay, const struct plan *plan);
void overlays_free(struct overlays *overlays);

/* An overlay as the supervisor has it: its directories on the host, its engine, and the mount once it is made. */
#pragma once

#include "plan/plan.h"
#include "state/sandbox.h"
#include "state/whiteout.h"

struct redacted_layer;

struct overlay {
	const struct step *step;
	char *dir; /* holds upper/, work/ and stubs/ */
	enum engine engine;
	const struct strv *hidden; /* optional: the patterns of --hide; borrowed */
	struct sandbox *sandbox;   /* optional: the one whose changes it holds; borrowed */
	char *kernel_dir;          /* optional: what dir is on the kernel engine */
	bool has_stubs;
	struct redacted_layer *redacted; /* optional: what the watch keeps up to date; borrowed */
};

/* How the explanation starts on that engine. */
#define USING_FUSE "using the fuse engine: "

struct overlays {
	struct overlay *items;
	size_t len;
	size_t capacity;
	char *fuse_program; /* NULL if no overlay needs it */
	bool may_fall_back; /* to the kernel engine, if that program fails to start */
	char *account;      /* once they are mounted: which engine was taken and why, if there is more to say */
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
void overlay_clean_work(const struct overlay *overlay);

/* Has the kernel forget each name of a project's overlay that is not in use. -1 sets errno. */
int overlay_forget_names(const struct live_overlay *live);

/* Turns every overlay over to the kernel engine. None may be mounted. */
int overlays_fall_back(struct overlays *overlays, struct error *err);
void overlays_free(struct overlays *overlays);

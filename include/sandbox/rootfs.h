/* Carries out a plan's steps in a fresh mount namespace, and makes the result the process's root. */
#pragma once

#include "plan/plan.h"
#include "sandbox/mountpoint.h"

/* For each step, the detached mount to attach if it has been made elsewhere; else -1. */
struct trees {
	int *items;
	size_t len;
};

struct trees trees_for(const struct plan *plan);
void trees_free(struct trees *trees);

/* Enters a new mount namespace, and prevents mounts from passing between it and the host. Comes first. */
int rootfs_isolate(struct error *err);

/* Builds the root, using up trees. Overlays must be among them. The host's files stay in reach for now. */
int rootfs_build(struct mount_table *mounts, const struct plan *plan, struct trees *trees, struct error *err);

/* Hides what target names: a directory becomes empty, anything else impossible to open. */
int rootfs_mask(int target);

/* Leaves the host's mounts behind for good. */
int rootfs_enter(const struct mount_table *mounts, struct error *err);

/*
 * Who refers to an image or a box: the sandboxes whose latest run was on it, and the boxes that were
 * made from it.
 */
#pragma once

#include "base/vec.h"
#include "state/state.h"

struct image_user {
	char *root;  /* a digest, or the name of a box */
	char *label; /* as messages show a sandbox; or "box NAME" */
};

struct image_users {
	VEC(struct image_user) all;
	bool incomplete; /* some sandbox or box could not be read */
};

/* The state must have been opened. */
void image_users_find(struct image_users *users, const struct state *state);
void image_users_of(const struct image_users *users, const char *root, struct strv *labels);
void image_users_free(struct image_users *users);

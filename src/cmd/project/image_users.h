/*
 * Who refers to an image or a box: the sandboxes whose latest run was on it, and the boxes that were
 * made from it.
 */
#pragma once

#include "cmd/actions.h"

struct tenant {
	char *root;  /* a digest, or the name of a box */
	char *label; /* as messages show a sandbox; or "box NAME" */
};

struct tenants {
	VEC(struct tenant) all;
	bool incomplete; /* some sandbox or box could not be read */
};

/* The state must have been opened. */
void tenants_find(struct tenants *tenants, const struct context *context);
void tenants_of(const struct tenants *tenants, const char *root, struct strv *labels);
void tenants_free(struct tenants *tenants);

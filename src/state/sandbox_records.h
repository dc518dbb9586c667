/*
 * The records that say whose a sandbox is and how to read its layer, and what is done about a damaged one. The
 * functions that read and set them for other layers are declared in state/sandbox.h.
 */
#pragma once

#include "state/sandbox.h"

/* Whether "project" holds this path. is_recorded, below, is that answer if it is known, and else false. */
bool records_name_project(int dir, const char *project);
/* The project that the sandbox belongs to instead, for the caller to free; or NULL. */
char *records_other_owner(const struct sandbox *sandbox, bool is_recorded);

/* Reads and checks them all, without the lock. whole is the sandbox that it is a part of, or itself. */
int records_examine(struct sandbox *sandbox, const struct sandbox *whole, bool is_recorded, struct error *err);

/* Under the lock: completes those of a new sandbox or an earlier format. -1 sets errno. */
int records_raise_format(struct sandbox *sandbox);

/*
 * The first look at a file costs twice the later ones, or on FUSE over ten times, and the first git status looks at
 * them all. While an agent boots, or the user has yet to type, this does it for them.
 */
#pragma once

#include <stdatomic.h>

#include "base/strv.h"

/* Adds the files that the host's git tracks, if the project is the top of a work tree. A failure adds none. */
void prefetch_choose(const char *project, struct strv *paths);

/* Looks them up below an overlay's root, until it is done or *stop is set. */
void prefetch_overlay(int root, const struct strv *paths, const atomic_bool *stop);

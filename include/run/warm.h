/*
 * The first look at a file costs twice the later ones, or on FUSE over ten times, and the first git status looks at
 * them all. While an agent boots, or the user has yet to type, this does it for them.
 */
#pragma once

#include <stdatomic.h>

#include "sandbox/overlay.h"

/* Looks up the files that the host's git tracks, until it is done or *stop is set. A failure only ends it. */
void warm_overlay(const struct live_overlay *live, const atomic_bool *stop);

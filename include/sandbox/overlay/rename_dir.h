/*
 * The kernel engine cannot rename a directory that the project has. So before such a rename goes on, init has the
 * supervisor copy up all that the directory holds and mark it opaque, which changes nothing that shows. Once the
 * overlay has looked the directory up again, the rename is the kernel's own single step.
 *
 * The overlay does not let go of a directory that is in use. Init then rebuilds it (sandbox/overlay/copy_up_dir.h),
 * and the supervisor notes that first, so that a kill half way can be undone.
 */
#pragma once

#include <stdatomic.h>

#include "sandbox/instance.h"

/* In place of init's socket for this: no rename needs help; or none is to be had, so init rebuilds them all. */
enum { MOVES_NONE = -1, MOVES_UNAIDED = -2 };

/* In init: asks about the directory at path in the sandbox. 1 if it is left to be rebuilt; -1 if no answer comes.
 */
int rename_dir_needs_copy_up(int moves, const char *path);

/* In the supervisor: serves one request. Returns -1 once no more can come. */
int rename_dir_serve(const struct instance *instance, const atomic_bool *stop);

/* At rest, in a sandbox's directory: puts back whatever init was rebuilding. -1 sets errno. */
int rename_dir_recover(int sandbox);

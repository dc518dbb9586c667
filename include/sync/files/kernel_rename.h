/*
 * The kernel engine cannot rename a directory that the project has. So before such a rename goes on, init has the
 * supervisor copy up all that the directory holds and mark it opaque, which changes nothing that shows. Once the
 * overlay has looked the directory up again, the rename is the kernel's own single step.
 *
 * The overlay does not let go of a directory that is in use. Init then rebuilds it (run/init/rename_dir.h),
 * and the supervisor notes that first, so that a kill half way can be undone.
 */
#pragma once

#include <stdatomic.h>

#include "sandbox/instance.h"

/* In the supervisor: serves one request. Returns -1 once no more can come. */
int kernel_rename_serve(const struct instance *instance, const atomic_bool *stop);

/* At rest, in a sandbox's directory: puts back whatever init was rebuilding. -1 sets errno. */
int kernel_rename_recover(int sandbox);

/* What this kernel and distribution offer, and what to tell a user when something is closed. */
#pragma once

#include "base/error.h"

/* Fails, with the fix for this machine, unless the device of this kernel module opens. */
int kernel_check_device(const char *path, const char *module, struct error *err);

/* The path of fuse-overlayfs if it is installed and /dev/fuse opens, for the caller to free. */
char *kernel_find_fuse(struct error *err);

/* The path of a program whose package has the same name, for the caller to free. */
char *kernel_find_program(const char *name, struct error *err);

/* Each adds the fix for this machine to an error, and returns -1. */
int advise_namespaces(struct error *err);
int advise_proc(struct error *err);
int advise_package(struct error *err, const char *package);

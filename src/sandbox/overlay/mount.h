/* In init: mounts one overlay, on either engine. Neither lets a setuid bit or a device in it take effect. */
#pragma once

#include "sandbox/overlay/overlay.h"

/*
 * Returns the mount. On FUSE, *device gets the descriptor that a daemon must then serve. Sets the engine of a step
 * that tries the kernel's.
 */
int overlay_mount(struct overlay *overlay, int *device, struct error *err);

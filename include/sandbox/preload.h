/* The library that fuse-overlayfs is started with, as the build makes it from src/sandbox/preload/. */
#pragma once

#include <stddef.h>

extern const unsigned char preload_library[];
extern const size_t preload_library_size;

/*
 * Builds a Containerfile with buildah, as uid 0 of a jail that has the host's network and sees only
 * its directory.
 */
#pragma once

#include "run/image/tool.h"

/* destination is an image as buildah names one, in the jail. */
int build_image(const struct tool_context *tools, const char *containerfile, const char *destination,
		struct error *err);
/* Removes the mount points that a build has left among the unpacked files. */
void build_remove_mount_points(int root);

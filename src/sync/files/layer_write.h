/* Puts entries into a layer before a run. Failure is -1 with errno set. */
#pragma once

#include "sync/files/pending.h"

/* Opens a directory in the layer. What has to be made gets the host's mode, so that it is no change. */
int layer_write_directory(const struct workspace *workspace, const char *path);
/* Makes the host's entry at path invisible, and leaves whatever the sandbox has of its own there. */
int layer_write_whiteout(const struct workspace *workspace, const char *path);

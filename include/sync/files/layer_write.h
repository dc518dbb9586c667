/* Adds directories, whiteouts and files to a layer that is not mounted. Failure is -1 with errno set. */
#pragma once

#include "sync/files/pending.h"

/* Opens a directory in the layer. Missing ones are created with the host's mode, so that they are not changes. */
int layer_write_directory(const struct workspace *workspace, const char *path);
/* Makes the host's entry at path invisible, and leaves whatever the sandbox has of its own there. */
int layer_write_whiteout(const struct workspace *workspace, const char *path);
/* Puts a file at path, durably, in the place of any file or whiteout of the layer's. The path keeps its base. */
int layer_write_file(const struct workspace *workspace, const char *path, const struct buf *content, mode_t mode);

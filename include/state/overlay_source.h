/*
 * Lets the layer of an overlay mount, which is named for its paths, follow a source that the host has moved. Beside
 * each layer stands a symlink ".NAME.source", whose target has three lines: the source's inode
 * (state/dir_identity.h), its path, and the mount's DEST.
 */
#pragma once

/* Under the lock, before a run mounts the layer at this path. What cannot be proved or moved starts afresh. */
void overlay_source_follow(const char *layer, const char *source, const char *dest);

/* The DEST of a layer in that directory, for the caller to free; or NULL. */
char *overlay_source_dest(int layers, const char *layer);

/*
 * What proves that a directory is the one that a sandbox was made for, wherever it is now: its file system, its
 * inode number and its birth time, as one text. A sandbox keeps that as the target of the symlink "inode". The
 * caller frees the texts.
 */
#pragma once

#include "state/sandbox.h"

#define INODE "inode"
/* That of the directory which the pending changes were made on, once another has taken its place. */
#define FORMER_INODE "inode.former"

/* NULL if there is no directory, or its file system keeps no birth times. */
char *inode_of(const char *path);

/* Whether both are known, and differ by more than the number of the file system, which a boot can change. */
bool inodes_differ(const char *a, const char *b);

/* Under the lock: makes it that of the sandbox's project. A failure only forgets it. */
void inode_record(const struct sandbox *sandbox);

/* Looks for the directory among the neighbours of where it was, and of each directory above. Returns its path. */
char *inode_search(const char *inode, const char *was_at);

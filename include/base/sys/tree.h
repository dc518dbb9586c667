/* Directory trees, by descriptor and never through a symlink. Failure is -1 with errno set. */
#pragma once

#include <stdint.h>

#include "base/strv.h"
#include "base/sys/fd.h"

/* How deep a recursive walk goes. It keeps three descriptors a level within the usual limit of 1024. */
enum { TREE_DEPTH_LIMIT = 256 };

int dir_open(int dir, const char *name);

/* Opens a directory, first making it with mode 0700 if it is missing. */
int dir_ensure(int dir, const char *name);

/* Opens and flocks a directory. Fails with ENOENT if it has lost that name by the time that the lock is had. */
int dir_open_locked(int dir, const char *name, int how);
/* Walks a relative path of any length; "" gives root itself. With create, makes what is missing. */
int dir_walk(int root, const char *path, bool create);

/* Opens a path below root, or with "" root itself, in one call. resolve takes further RESOLVE_ flags. */
int open_beneath(int root, const char *path, int flags, unsigned resolve);

/* Adds the names in dir, sorted. */
int dir_list(int dir, struct strv *names);

/* Adds the names in dir that are not symlinks, unsorted. */
int dir_list_no_links(int dir, struct strv *names);

/* Adds the names of directories to one list and the rest to another, unsorted. */
int dir_list_apart(int dir, struct strv *dirs, struct strv *others);
/* 1 if dir holds nothing, else 0. */
int dir_is_empty(int dir);

/* Puts the names in dir on disk, where its file system has a way to. */
int dir_flush(int dir);

/* mkdir -p with mode 0700. Unlike the rest it follows links: the path is the user's own. */
int dir_make_path(const char *path);

/* Removes name and all below it, at any depth and whatever the modes. A missing name is no failure. */
int tree_remove(int dir, const char *name);

/* The same for all that dir holds. */
int dir_clear(int dir);

/* The space that dir and all below it take, as far as that can be read. */
uint64_t tree_size(int dir);
uint64_t tree_entry_size(int dir, const char *name);

/* Remembers the directory last used, which a sorted run of paths mostly shares. Set root, and dir to -1. */
struct cursor {
	int root;
	int dir;
	char *path;
};

#define CURSOR(fd)                      \
	{                               \
		.root = (fd), .dir = -1 \
	}

/* The directory that holds path. The cursor keeps the descriptor, until its next use. */
int cursor_parent(struct cursor *cursor, const char *path, bool create);
void cursor_free(struct cursor *cursor);

/* Watches directories with one inotify instance, so that the events of several trees come in their true order. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"

/* The project, the upper layer, and the overlay of the two. */
enum watched_tree { WATCH_HOST, WATCH_UPPER, WATCH_INSIDE };

struct watched_dir {
	int number; /* inotify's */
	enum watched_tree tree;
	char *path; /* NULL once it is gone */
};

struct dir_watches {
	int inotify;
	VEC(struct watched_dir) dirs; /* by number */
	size_t gone;
	int failure; /* the errno that left a directory without a watch */
};

struct dir_watches dir_watches_open(void);

/* path is the directory's in its tree. -1 sets errno. */
int dir_watch_add(struct dir_watches *watches, int dir, enum watched_tree tree, const char *path, uint32_t mask);

/* Ends the watches of a directory and of those below it. */
void dir_watches_remove(struct dir_watches *watches, enum watched_tree tree, const char *path);

/* path is that of the entry concerned; NULL if events were lost. */
typedef void dir_event_handler(void *context, enum watched_tree tree, const char *path, uint32_t mask);

/* Hands on the waiting events, or a queue's worth of them. */
void dir_watches_read(struct dir_watches *watches, dir_event_handler *handler, void *context);
void dir_watches_free(struct dir_watches *watches);

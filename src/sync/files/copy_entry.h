/* Makes a new directory entry like another, of any type but a directory. Failure is -1 with errno set. */
#pragma once

#include "base/sys/override_modes.h"
#include "sync/files/content.h"

struct copy_source {
	struct dir_entry source;   /* gives the contents and the times; its mode is the one to set */
	const struct buf *content; /* if not NULL, the contents instead, with the time of writing */
	struct dir_entry
		owner_from; /* gives owner, group and extended attributes, if its mode is a regular file's */
	const struct owner *owner;
	bool durable; /* a file's contents are on disk on return */
};

/* Gives a directory the owner, group and extended attributes of another. */
int copy_entry_ownership(const struct owner *owner, struct dir_entry from, struct dir_entry to);

/* Fills in made with the new entry's identity. */
int copy_entry(const struct copy_source *likeness, int dir, const char *name, struct stat_data *made);

/*
 * The record of what agentwrap itself made among the kept files (state/kept.h). Mount points stay from run to run,
 * since making and removing directories on a disk is slow. An item is a letter for its kind, then its path inside.
 * Failure is -1 with errno set.
 */
#pragma once

#include <sys/stat.h>

#include "base/strv.h"

#define MOUNT_POINTS "mount-points"

enum made {
	MADE_DIRECTORY = 'd', /* a mount point, or on the way to one */
	MADE_EMPTY_FILE = 'f',
	MADE_FILE = 'g', /* generated for one run, as is a link */
	MADE_LINK = 'l',
	/* These say what a directory was, and stay in the record for good. */
	MADE_HOME = 'h',
	MADE_TEMP_DIR = 's',
	MADE_PROJECT = 'p',
	/* Among the home's settings, what a link in a project leads to. It stays for as long as that does. */
	MADE_LINK_TARGET = 't',
};

/* Leaves the items sorted. A missing record is an empty one. */
int kept_mountpoints_read(int kept, struct strv *record);
/* Keeps them sorted, and returns the new one. */
const char *kept_mountpoints_add(struct strv *record, enum made kind, const char *path);
bool kept_mountpoints_have(const struct strv *record, enum made kind, const char *path);

/* Whether the entry at path, which has this status, is still what agentwrap made there. */
bool kept_mountpoints_match(const struct strv *record, const char *path, const struct stat *status);

/* The dot-entry at the top of the home that path is or lies in, for the caller to free; or NULL. */
char *kept_mountpoints_dot_entry(const struct strv *record, const char *path);
/* The same for an entry at the top of a temporary directory, such as /tmp. */
char *kept_mountpoints_temp_entry(const struct strv *record, const char *path);

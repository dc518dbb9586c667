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
	MADE_SCRATCH = 's',
	MADE_PROJECT = 'p',
	/* Among the home's settings, what a link in a project leads to. It stays for as long as that does. */
	MADE_LINK_TARGET = 't',
};

/* Leaves the items sorted. A missing record is an empty one. */
int mount_points_read(int kept, struct strv *record);
/* Keeps them sorted, and returns the new one. */
const char *mount_points_add(struct strv *record, enum made kind, const char *path);
bool mount_points_have(const struct strv *record, enum made kind, const char *path);

/* Whether the entry at path, which has this status, is still what agentwrap made there. */
bool mount_points_match(const struct strv *record, const char *path, const struct stat *status);

/* The dot-entry at the top of the home that path is or lies in, for the caller to free; or NULL. */
char *mount_points_dot_entry(const struct strv *record, const char *path);
/* The same for an entry at the top of scratch space. */
char *mount_points_scratch_entry(const struct strv *record, const char *path);

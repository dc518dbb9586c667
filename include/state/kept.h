/*
 * Work beside the project: what runs wrote in the home, or in a directory above a project. It is one member of the
 * sandbox's directory, which may be missing, and which can be moved, copied or removed as a whole:
 *
 *     kept/files/         each entry at the path that it has inside, among the mount points of the latest run
 *     kept/mount-points   tells those from work (state/kept_mountpoints.h)
 *
 * All of it is hostile. A sandbox is given by its directory, or a snapshot's, or -1. Failure is -1 with errno set.
 */
#pragma once

#include <sys/stat.h>

#include "state/worktree_detect.h"

#define KEPT "kept"
#define KEPT_FILES "files"

/*
 * Adds the top entries, by their paths inside, in order. Mount points are not among them, nor is what the end of a
 * run drops. Changes nothing, and works during a run.
 */
int kept_list(int sandbox, struct strv *entries);

/* Whether that would add any, or fail. */
bool kept_holds_work(int sandbox);

/* Adds those of the top entries that a program could take for its settings. */
void kept_list_settings(int sandbox, const char *home, struct strv *entries);

/* Adds all the work trees, which takes a walk of all that is kept. */
void kept_find_work_trees(int sandbox, struct work_trees *trees);

/* The type of what is at this path inside, or 0. */
mode_t kept_type(int sandbox, const char *path);

/* Opens the directory that is kept at this path inside. */
int kept_open(int sandbox, const char *path);

/*
 * Under the lock, after a run: drops what was generated, all in the home's dot-entries but git work trees and what
 * a link of the host's in a project leads to, and each entry of a temporary directory that holds none. Returns 1 if
 * work is left, else 0. reachable, unless it is NULL, gets what was dropped although such a link leads to a
 * directory above it.
 */
int kept_tidy(int sandbox, struct strv *reachable);

/* Whether a path, relative to the home, lies in one of the places of profiles/worktrees.list. */
bool kept_is_in_worktree_place(const char *path);

/*
 * The snapshots of a sandbox or a box, whose directory is owner: each is a directory in "snapshots", named by its
 * label. A sandbox's holds a copy of the members that make up the pending changes. Failure is -1 with errno set.
 */
#pragma once

#include "base/strv.h"

#define SNAPSHOTS "snapshots"
/* Where the next one is made. No label starts with a dot. */
#define SNAPSHOT_DRAFT ".draft"
/* Starts the label of a snapshot that holds what a restore replaced. */
#define DISPLACED_PREFIX "displaced-"

/* The layer comes first. Each directory that is a part of the sandbox has these too. */
extern const char *const snapshot_members[];

/* Opens "snapshots" and waits for its lock, which lasts as long as the descriptor. Clears what a crash left. */
int snapshots_open(int owner);
/* The labels, the oldest first. */
void snapshots_list(int owner, struct strv *labels);
bool snapshot_exists(int owner, const char *label);
/* prefix and a number above any that follows it in a label. The caller frees it. */
char *snapshots_next_label(int owner, const char *prefix);

/* Gives the draft its label, durably, in place of any that has it. */
int snapshot_publish(int snapshots, const char *label);
int snapshot_remove(int snapshots, const char *label);

#define UNDO_LABEL "restored"

/*
 * The snapshot that --undo goes back to after a restore, for the caller to free: "" if the restore replaced
 * nothing, and NULL if the latest action was no restore.
 */
char *snapshots_undo_label(int owner);
int snapshots_set_undo_label(int owner, const char *label);

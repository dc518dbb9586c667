/* Marks the changes that could run on the host unasked, and the new symlinks that leave the project. */
#pragma once

#include "sync/files/pending.h"
#include "sync/held/rules.h"

/* The reasons may belong to rules, which learn of each of the host's repositories that holds a change. */
void held_files_mark(struct pending *files, struct held_rules *rules);

/* For a layer over a git directory. */
void held_files_mark_gitdir(struct pending *layer);

/* Holds back the file changes that could make the host run code, and marks new symlinks that leave the project. */
#pragma once

#include "sync/files/pending.h"
#include "sync/held/rules.h"

/* Adds to rules the settings of agents and editors that bear on the changes. */
void held_files_add_tool_settings(const struct pending *files, struct held_rules *rules);

/*
 * Adds to rules the settings of each host repository that holds a change. The reasons may point into rules. A link
 * that ends in the directory top stays inside.
 */
void held_files_mark(struct pending *files, struct held_rules *rules, const char *top);

/* The same for a layer over a git directory. */
void held_files_mark_gitdir(struct pending *layer);

/*
 * Reads the settings that agents, editors and hook managers have on the host, and adds to the rules the scripts
 * that they name, and the files that they are links to. The rules must be loaded.
 */
#pragma once

#include "sync/held/rules.h"

/* The user's own settings, those above the project, and those in it and in its nearest subdirectories. */
void held_tool_settings_add(struct held_rules *rules);

/* Those in each directory above a path of the project. */
void held_tool_settings_add_above(struct held_rules *rules, const char *path);

/* The scripts that a git hook names, which starts at the top of its work tree. */
void held_tool_settings_add_hook(struct held_rules *rules, const char *top, const char *hook);

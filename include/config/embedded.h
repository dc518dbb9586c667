/* The files of profiles/, built into the program as strings so that it needs no installed data. */
#pragma once

#include "base/strv.h"

extern const char shipped_config[];
extern const char shipped_old_template[];
extern const char shipped_home[];
extern const char shipped_configs[];
extern const char shipped_held[];
extern const char shipped_polling[];
extern const char shipped_rebuildable[];
extern const char shipped_build_directories[];
extern const char shipped_secrets[];
extern const char shipped_worktrees[];
extern const char shipped_bashrc[];
extern const char shipped_instructions[];
extern const char shipped_tool_script[];
extern const char shipped_node_proxy[];

struct shipped_file {
	const char *name;
	const unsigned char *text;
};

/* The Makefile writes this table, ended by a NULL name. */
extern const struct shipped_file shipped_profiles[]; /* each NAME.ini but the config, by NAME */

/* Adds the lines of a shipped list, without blank lines and comments. */
void shipped_lines(const char *text, struct strv *lines);

/* Adds the entries of one kind, from a list whose lines are a kind, a tab and an entry. */
void shipped_entries(const char *text, const char *kind, struct strv *entries);

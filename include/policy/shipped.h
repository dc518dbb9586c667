/* The files of profiles/, built into the program as strings so that it needs no installed data. */
#pragma once

#include "base/strv.h"

extern const char shipped_config[];
extern const char shipped_agent_state[];
extern const char shipped_held[];
extern const char shipped_bashrc[];
extern const char shipped_node_proxy[];

/* Each NAME.ini but the config, ended by a NULL name. The Makefile writes this table. */
struct shipped_profile {
	const char *name;
	const unsigned char *text;
};

extern const struct shipped_profile shipped_profiles[];

/* Adds the lines of a shipped list, without blank lines and comments. */
void shipped_lines(const char *text, struct strv *lines);

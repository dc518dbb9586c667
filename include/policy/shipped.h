/* The files of profiles/, built into the program as strings so that it needs no installed data. */
#pragma once

#include "base/strv.h"

extern const char shipped_config[];
extern const char shipped_agent_state[];
extern const char shipped_held[];
extern const char shipped_bashrc[];

/* Adds the lines of a shipped list, without blank lines and comments. */
void shipped_lines(const char *text, struct strv *lines);

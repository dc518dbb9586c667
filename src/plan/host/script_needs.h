/* What a script in the home loads: the files beside it that it mentions, and its package's libraries. */
#pragma once

#include "plan/host/facts.h"

/* Adds their paths. The rest of a script's directory may be someone's work or secrets, and is never among them. */
void script_needs_list(const struct facts *facts, const char *script, struct strv *paths);

/* If a package.json declares the real path as a command, as one must for npm link, adds that package's code. */
void script_needs_of_command(const struct facts *facts, const char *real, struct strv *paths);

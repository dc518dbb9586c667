/* Applies the rule for secrets to the user's scripts, and to the files among them. */
#pragma once

#include <stdbool.h>

/* Whether a secret is written out in it. Code that only handles secrets, or searches for them, has none. */
bool script_holds_secret(const char *path);

/* Whether a file of this name is there to hold secrets, as token.json is and token.js is not. */
bool name_suggests_secret(const char *name);

/* The one rule for what a secret looks like, in variables, configs and .env files: profiles/secrets.list. Pure. */
#pragma once

#include <stdbool.h>

/* Whether a variable or a setting is a secret, by its name or by its value. */
bool secret_rule_matches(const char *name, const char *value);

/* The same by the value alone, for text that has no name. */
bool secret_rule_matches_value(const char *value);

/*
 * If value is a secret only for the logins in its URLs, returns it without them, for the caller to free. Otherwise
 * returns NULL.
 */
char *secret_rule_strip_logins(const char *value);

/* Whether a directory of this name holds installed packages, and so no .env file of the user's. */
bool secret_rule_skips_directory(const char *name);

/* If path is named like the backup or the swap file of another, returns that one's, for the caller to free. */
char *secret_rule_backup_of(const char *path);

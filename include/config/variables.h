/* The rules for environment variables, and what a policy makes of each variable. */
#pragma once

#include "config/origin.h"

enum env_verb { ENV_SET, ENV_UNSET, ENV_KEEP };

struct env_rule {
	enum env_verb verb;
	char *text; /* NAME=VALUE, or a glob of names */
	struct origin origin;
};

NAMED_VEC(env_rules, struct env_rule);

void env_rules_free(struct env_rules *rules);

struct policy;

/* Whether the host's variable of that name goes inside, unless it is a secret. */
bool policy_inherits(const struct policy *policy, const char *name);

/* Whether --keep-env lets the secret of this name pass, in a variable or in a .env file. */
bool policy_keeps(const struct policy *policy, const char *name);

/* The same for all the secrets of a file, by its name as a run reports it. Only "*" matches it by accident. */
bool policy_keeps_file(const struct policy *policy, const char *path);

/* The same by any other spelling of the file's path, which is below the real path project. */
bool policy_keeps_path(const struct policy *policy, const char *project, const char *path);

/* Whether it is a secret that is neither kept nor an agent's own. */
bool policy_withholds(const struct policy *policy, const char *name, const char *value);

/* Setting comes last within one source, but a higher source can still unset. */
bool policy_overrules(const struct policy *policy, const struct env_rule *set, const char *name);

/* What it will hold inside, unless a grant sets it or it is withheld as a secret; NULL if that is nothing. */
const char *policy_value(const struct policy *policy, const char *name);

/* Whether the sandbox gets a value for it, if only a URL without its login. */
bool policy_passes(const struct policy *policy, const char *name);

/* What is left of a variable whose only secrets are logins in URLs, for the caller to free; or NULL. */
char *variable_without_logins(const char *name, const char *value);

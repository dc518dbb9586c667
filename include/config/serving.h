/* What is different in the policy of --mcp and --serve, whose sandboxes run the code of whoever asks. */
#pragma once

#include "config/policy.h"

/* Once the config is read: drops what it grants, which was meant for the user's own runs. */
void serving_forget_grants(struct policy *policy);

/* Once all is read: fills in the defaults. A limit of built-in rank is a wish, which need not be enforced. */
int serving_resolve(struct policy *policy, struct error *err);

/* For a sandbox in the mode none. project is the real path, or NULL. */
void serving_drop_project(struct policy *policy, const char *project);

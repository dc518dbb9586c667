/* The INI grammar of the config and of profiles, read with inih. */
#pragma once

#include "policy/policy.h"

/* Applies every key of text, whose lines end in "\n". Errors start with name and the line. */
int policy_read_ini(struct policy *policy, const char *text, const char *name, enum rank rank, struct error *err);

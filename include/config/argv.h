/* The command line. */
#pragma once

#include "config/policy.h"

/* Applies words, which end in NULL and lack the program's name. Every failure is a usage error. */
int policy_read_argv(struct policy *policy, const char *const *words, struct error *err);

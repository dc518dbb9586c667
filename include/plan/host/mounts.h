/* Finds the sources of the built-in mounts and of the policy's. */
#pragma once

#include "plan/host/facts.h"

/* The machine's own directories that every sandbox shows, ended by NULL. */
extern const char *const system_directories[];

int gather_mounts(struct facts *facts, struct report *report, struct error *err);

/* Plans the command line, and the shell's start-up file and history. */
#pragma once

#include "plan/plan.h"

/* Needs the file system and the environment planned. Leaves the steps out of order. */
void plan_command(struct plan *plan, const struct facts *facts, const char *history);

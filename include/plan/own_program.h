/* Lets a sandbox start one of agentwrap's own programs, whatever libraries its root has. */
#pragma once

#include "plan/plan.h"

/*
 * Plans a script at path. It starts the program, which the caller shows inside, with path as the first argument.
 * On another root than the host's, the program gets the libraries that agentwrap has loaded.
 */
void plan_own_program(struct plan *plan, const char *path, const char *program, bool on_other_root,
		      struct origin origin);

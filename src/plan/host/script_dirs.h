/* Masks the secrets in a directory that was brought in for its scripts: one of hooks, or one on PATH. */
#pragma once

#include "plan/host/facts.h"

/* Shows the directory too, and what its links lead to. */
void script_dirs_show_hooks(struct facts *facts, const char *path, const char *reason, struct report *report);

/* real is a directory of PATH that is no part of an installation. */
void script_dirs_mask_programs(struct facts *facts, const char *real, const char *reason, struct report *report);

/* Whether a program that only PATH leads to must stay out for what is written in it. If so, says so. */
bool script_dirs_refuses(struct facts *facts, const char *real, const char *reason, struct report *report);

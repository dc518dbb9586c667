/* Decides which directories a command line means. */
#pragma once

#include "ops/ops.h"

/* Adds their real paths. The state must have been opened. */
int choose_projects(const struct context *context, struct strv *paths, struct error *err);

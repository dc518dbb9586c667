/* --help, from the option table. */
#pragma once

#include "cmd/ui/view.h"

/* Without all it fits on 24 lines. */
void render_help(const struct view *view, bool all);

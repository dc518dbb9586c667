/* Finds the programs that hold what no run should have to load. */
#pragma once

#include "base/error.h"

#define DOCS_PROGRAM "agentwrap-docs"
#define SERVE_PROGRAM "agentwrap-serve"
#define SETUP_PROGRAM "agentwrap-setup"

/* Beside this program, as in the build directory, or where make install puts it. The caller frees the path. */
char *libexec_find(const char *name, struct error *err);

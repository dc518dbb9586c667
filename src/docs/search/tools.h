/* The tools that an MCP client sees: search and read. */
#pragma once

#include "docs/search/search.h"

/* On standard input and output. Returns at the end of the input. */
int tools_serve(struct library *library, struct error *err);

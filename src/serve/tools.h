/* --mcp: the pool's operations as tools. src/serve/tools.json describes them to a client. */
#pragma once

#include "config/embedded.h"
#include "serve/pool.h"

/* The Makefile writes it; its one file is tools.json. */
extern const struct shipped_file shipped_tools[];

/* Returns at the end of standard input, or once stop is readable. */
int tools_serve(struct pool *pool, int stop, struct error *err);

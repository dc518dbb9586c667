/* The tools that an MCP client sees: search and read. Every result is the caller's to release. */
#pragma once

#include <jansson.h>

#include "search/program/library.h"

json_t *tools_describe(const struct library *library);

/* NULL if there is no such tool. A mistake in the arguments is a result, so that a model can learn from it. */
json_t *tools_call(const struct library *library, const char *name, const json_t *arguments);

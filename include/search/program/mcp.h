/*
 * The Model Context Protocol on standard input and output: one JSON-RPC message to a line. It speaks the revisions
 * that open with "initialize", and the stateless one, in which each request names its revision.
 */
#pragma once

#include "search/program/library.h"

/* Returns at the end of the input. */
int mcp_serve(const struct library *library, struct error *err);

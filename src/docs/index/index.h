/* Makes the index of a version of some docs from its pages. */
#pragma once

#include "base/error.h"

/* "agentwrap-setup INDEX_OPTION DIR" calls index_build(). agentwrap itself refuses this option. */
#define INDEX_OPTION "--index-pages"

/*
 * Writes one byte to standard output for each page. Afterwards the process can reach no file outside
 * that directory.
 */
int index_build(const char *version, struct error *err);

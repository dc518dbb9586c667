/* Makes the index of an edition from its pages. */
#pragma once

#include "base/error.h"

/*
 * Writes one byte to standard output for each page. Afterwards the process can reach no file outside
 * the edition.
 */
int index_build(const char *edition, struct error *err);

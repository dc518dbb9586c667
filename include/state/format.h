/* The file "format", by which a directory of the state tells which releases can read it. */
#pragma once

#include "base/error.h"

/* Returns the version, or 0 if there is no such file. One after newest is an error. */
int format_read(int dir, const char *path, int newest, struct error *err);
/* Durably. -1 sets errno. */
int format_write(int dir, int version);

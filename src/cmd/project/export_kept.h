/* --sync-out PATH: copies work that is kept beside a project to the same path on the host. */
#pragma once

#include "cmd/actions.h"

/*
 * Returns 0, having done nothing, if the command line names no such path. Otherwise any project that it names only
 * says whose sandbox is meant; then 1 is returned, and code is the exit code.
 */
int export_kept(struct context *context, int *code, struct error *err);

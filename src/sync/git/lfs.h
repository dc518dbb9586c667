/* Copies the contents of Git LFS files, which commits only point to, from the sandbox to the host. */
#pragma once

#include "sync/project.h"

/*
 * Gives the host's store each object that only the sandbox's has, if it matches its hash. It replaces none. Fails
 * with EBADMSG at one that does not match.
 */
int lfs_install(const struct project *project, const struct repository *repository, struct error *err);

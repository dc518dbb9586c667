/* Copies the contents of Git LFS files, which commits only point to, from the sandbox to the host. */
#pragma once

#include "sync/project.h"

/* The store as a path in the layer, for the caller to free; NULL if the sandbox cannot have written to it. */
char *lfs_find_store(const struct project *project, const struct repository *repository);
/* Whether the change is an object in that store which the host lacks. */
bool lfs_is_new_object(const struct repository *repository, const char *store, const struct change *change);

/*
 * Gives the host's store each object that only the sandbox's has, if it matches its hash. It replaces none. Fails
 * with EBADMSG at one that does not match.
 */
int lfs_install(const struct project *project, const struct repository *repository, struct error *err);

/* The pack of a sandbox's new objects, which a survey makes: checking it, and where it goes from there. */
#pragma once

#include "sync/project.h"

/* In the repository's scratch directory. */
#define NEW_PACK_STEM "checked/pack/pack-new"
#define NEW_PACK NEW_PACK_STEM ".pack"
/* How the names of objects_keep()'s files begin. */
#define KEPT_PACK "pack-kept-"

/* Has the host's git check each object, and index the pack. */
int objects_check(const struct repository *repository, struct error *err);

/*
 * Unless this is a dry run, gives the host's repository the checked objects and the Git LFS content. Returns 1, or
 * 0 if some of that is damaged, which then is the repository's problem.
 */
int objects_install(const struct project *project, struct repository *repository, struct error *err);
/*
 * Puts the checked objects into the layer, in a pack that the host has no file like, and so cannot stand in for.
 * Returns -1 if it cannot.
 */
int objects_keep(const struct repository *repository);
/*
 * Under the lock: copies into the layer the host's unpushed commits that the sandbox's are made on, which a new
 * clone or a prune would take from under them. If that fails, nothing is lost yet.
 */
void objects_keep_unpushed(const struct repository *repository);

/* Checks the pack of new objects that git_inspect() makes, and stores it on the host or in the layer. */
#pragma once

#include "sync/project.h"

/* In the repository's scratch directory. */
#define NEW_OBJECTS "checked"
#define NEW_PACK_STEM NEW_OBJECTS "/pack/pack-new"
#define NEW_PACK NEW_PACK_STEM ".pack"
/* How the names of objects_keep()'s files begin. */
#define KEPT_PACK "pack-kept-"

/* Has the host's git check each object, and index the pack. */
int objects_check(const struct repository *repository, struct error *err);

/* After that check, lets the repository's gits read them. */
void objects_use_checked(struct repository *repository);
/* Adds "ID TYPE SIZE" for each checked object that the host lacks, sorted. */
int objects_list_new(const struct repository *repository, struct strv *objects, struct error *err);

/*
 * Unless this is a dry run, gives the host's repository the checked objects and the Git LFS content. Returns 1, or
 * 0 with repository->problem set if some of that is damaged.
 */
int objects_install(const struct project *project, struct repository *repository, struct error *err);
/* The stems are a pack's file names without .pack or .idx; from_stem is in the scratch directory. -1 sets errno. */
int objects_put_in_layer(const struct repository *repository, const char *from_stem, const char *stem);
/* Puts the checked objects into the layer, under a name that the host lacks, so that they stay. -1 on failure. */
int objects_keep(const struct repository *repository);
/*
 * Under the lock: copies into the layer the host's unpushed commits on which the sandbox's are based, which a new
 * clone or a prune on the host would remove. A failure is ignored, since nothing is lost yet.
 */
void objects_keep_unpushed(const struct repository *repository);

/*
 * Learns what a sandbox did to a repository. A jailed git lists its refs and packs its new objects; the host's git
 * checks that pack, and from then on can see it beside its own objects. The host's repository is not written to.
 */
#pragma once

#include "repo/project.h"

/* How the names of survey_keep()'s files begin. */
#define KEPT_PACK "pack-kept-"

/* Fills in the heads and tree of each checkout, and adds an update, as yet unjudged, for each ref that differs. */
int survey(struct repository *repository, const struct user *user, struct error *err);

/*
 * Unless this is a dry run, gives the host's repository the checked objects and the Git LFS content. Returns 1, or
 * 0 if some of that is damaged, which then is the repository's problem.
 */
int survey_install(const struct project *project, struct repository *repository, struct error *err);
/*
 * Puts the checked objects into the layer, in a pack that the host has no file like, and so cannot stand in for.
 * Returns -1 if it cannot.
 */
int survey_keep(const struct repository *repository);

/* Removes what the surveys of processes that have died left in the sandbox. */
void survey_sweep(const struct sandbox *sandbox);

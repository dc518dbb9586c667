/* Decides for each ref that differs whether the sandbox changed it, and whether the host's can be moved to it. */
#pragma once

#include "sync/project.h"

/* Drops the updates with nothing new, lists the commits of the rest, and marks some blocked, refused or held. */
int ref_updates_check(struct project *project, struct repository *repository, struct error *err);

/* Adds an update for the commits that only a detached HEAD has, if there are any. */
int ref_updates_add_detached(struct project *project, struct repository *repository,
			     const struct checkout *checkout, struct error *err);

/* The same for commits that the sandbox made on a detached HEAD and then left behind. */
int ref_updates_add_abandoned(struct project *project, struct repository *repository,
			      const struct checkout *checkout, struct error *err);

/* Adds the detached commits of a kept work tree, unless the host has them under any name. */
int ref_updates_add_kept(struct project *project, struct repository *repository, const struct checkout *checkout,
			 struct error *err);

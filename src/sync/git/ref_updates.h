/* Judges each ref that differs: whether it is the sandbox's doing at all, and whether the host's can follow it. */
#pragma once

#include "sync/project.h"

/* Drops the updates that say nothing new, lists the commits of the rest, and sets objections and refusals. */
int ref_updates_check(struct project *project, struct repository *repository, struct error *err);

/* Adds an update for the commits that only a detached HEAD has, if there are any. */
int ref_updates_add_detached(struct project *project, struct repository *repository,
			     const struct checkout *checkout, struct error *err);

/* The same for those that were left behind on one. */
int ref_updates_add_abandoned(struct project *project, struct repository *repository,
			      const struct checkout *checkout, struct error *err);

/* Adds the detached commits of a work tree beside the project, unless the host has them under any name. */
int ref_updates_add_kept(struct project *project, struct repository *repository, const struct checkout *checkout,
			 struct error *err);

/* Finds held paths in commits, any of which the host may come to check out. */
#pragma once

#include "sync/project.h"

/* Why a path of the repository is held, or NULL. Under --sync-risky only a hidden one is. */
const char *held_commits_path_reason(const struct project *project, const struct repository *repository,
				     const char *path);

/*
 * Each line of commits is an id, or an id and the one to compare it with. Sets *reason, unless it is set, if one of
 * them touches a held path.
 */
int held_commits_check(const struct project *project, const struct repository *repository,
		       const struct buf *commits, char **reason, struct error *err);
/* The same for the commits that tips, one to a line, reach and that none of the ACCEPTED_REFS does. */
int held_commits_check_new(const struct project *project, const struct repository *repository,
			   const struct buf *tips, char **reason, struct error *err);

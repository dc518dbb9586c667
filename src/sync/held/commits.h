/* Finds held changes in commits, any of which the host may come to check out, and in the index. */
#pragma once

#include "sync/project.h"

/*
 * The first of these differences that is held, or NULL; *reason is then the caller's to free. Under --sync-risky
 * only a hidden path is held, and one that would replace secrets.
 */
const struct index_diff_entry *held_commits_find(struct project *project, const struct repository *repository,
						 const struct index_diff *differences, char **reason);

/*
 * Each line of commits is an id, or an id and the one to compare it with. Sets *reason, unless it is set, if one of
 * them makes a held change.
 */
int held_commits_check(struct project *project, const struct repository *repository, const struct buf *commits,
		       char **reason, struct error *err);
/* The same for the commits that tips, one to a line, reach and that none of the ACCEPTED_REFS does. */
int held_commits_check_new(struct project *project, const struct repository *repository, const struct buf *tips,
			   char **reason, struct error *err);

/* Whether the entry is new, and git would put it in the place of a .env file whose secrets are withheld. */
bool held_commits_replace_secrets(const struct project *project, const struct repository *repository,
				  const struct index_diff_entry *entry);
/* Like held_commits_check(), for such entries alone. */
int held_commits_check_secrets(const struct project *project, const struct repository *repository,
			       const struct buf *commits, char **reason, struct error *err);

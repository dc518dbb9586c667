/* Brings a sandbox that has stayed behind (sync/git/behind.h) onto the host's commit, as a rebase would. */
#pragma once

#include "sync/project.h"

struct update {
	struct head head; /* the sandbox's, afterwards */
	size_t commits;   /* how many were replayed */
	char *obstacle;   /* why nothing was changed, or NULL */
	bool is_conflict; /* then head has the host's commit */
	bool can_rebase;  /* git rebase inside would do the same */
};

/* Under the lock and after a review. Normalize the layers afterwards. */
int update_project(struct project *project, struct update *update, struct error *err);
void update_free(struct update *update);

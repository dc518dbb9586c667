/* Compares what is pending in a reviewed project with what the user was last shown. */
#pragma once

#include "sync/project.h"

/* How the changes that are shown differ from the latest review on a terminal. */
struct review_difference {
	VEC(struct change *) same; /* the changes that do not differ */
	size_t changes;            /* how many do */
	struct strv of_git;        /* a line for each ref, commit, HEAD or index entry that does */
	struct strv vanished;      /* a line for each thing that was shown and is no longer pending */
};

/* Returns whether there was such a review, and they differ from it. */
bool review_find_difference(const struct project *project, struct review_difference *difference);
void review_difference_free(struct review_difference *difference);

/*
 * For --sync-risky: refuses what is held, and was not shown by the latest review as it is now. Such a change is
 * made to wait, and a repository with such a commit or index entry gets held_unseen. An import brings only the
 * commits of branches, and goes without with_files. Either sets the project's has_unseen.
 */
int review_refuse_unseen(struct project *project, bool with_files, struct error *err);

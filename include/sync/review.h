/* Works out all that is pending in a project. It changes neither the layers nor the host, and needs no lock. */
#pragma once

#include "sync/project.h"

/* Whether a pattern or a named path limits the action to a part of the project. */
bool review_is_narrowed(const struct project *project);

/* Whether that leaves out a path of the project. */
bool review_leaves_out(const struct project *project, const char *path, bool is_dir);

/* Finds the changes and the commits, and marks what is held, excluded, waiting or moved. */
int review_project(struct project *project, struct error *err);

/*
 * Reviews the projects that are not yet reviewed. The commits of one can make the files of another in the same
 * repository wait. Only this reads and holds the repositories that the sandbox made, which a mere count can spare.
 */
int review_projects(struct projects *projects, struct error *err);

/* How much is pending, as a listing shows it. */
struct review_counts {
	size_t changes;
	size_t commits;
	bool git; /* a repository has something pending, whether commits or not */
};

void review_count(struct review_counts *counts, const struct project *project);
bool review_has_pending(const struct project *project);
bool review_has_ignored(const struct project *project);

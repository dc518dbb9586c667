/* A project with all that is pending in its sandbox: what a review shows and a sync acts on. */
#pragma once

#include "change/pending.h"
#include "policy/policy.h"

struct project {
	struct pending files;
};

struct projects {
	struct project *items;
	size_t len;
};

/* Looks the sandbox up, changing nothing. */
int project_find(struct project *project, const struct state *state, const char *path, struct error *err);

/* Takes the lock of a sandbox that exists, or with create of a new one. */
int project_lock(struct project *project, bool create, struct error *err);

/* Opens the layers. If they hold anything, the process takes the power to override their modes. */
int project_open(struct project *project, struct owner *owner, struct report *report, struct error *err);

/* Whether project_settle() would alter what a review shows. */
bool project_is_unsettled(const struct project *project);
int project_settle(struct project *project, struct error *err);

/* Finds the changes, and marks those that are held, excluded or moved. Needs no lock. */
int project_review(struct project *project, const struct policy *policy, struct error *err);

/* How many changes a listing shows. */
size_t project_count_changes(const struct project *project);
void projects_free(struct projects *projects);

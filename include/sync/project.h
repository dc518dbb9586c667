/* A project and its sandbox: finding, locking and opening what a review shows and a sync acts on. */
#pragma once

#include "sync/git/gitdir_location.h"
#include "sync/git/import_records.h"
#include "sync/git/repository.h"
#include "sync/held/rules.h"
#include "sync/secrets/redacted_layer.h"

/* The name under which changes to a git directory outside the project are shown. */
#define EXTERNAL_GIT_NAME ".git"

/* What an action on a running sandbox has; see sync/live/live.h. */
struct live_action {
	int lock; /* or -1 */
	bool is_review;
	bool is_asked_for; /* by the user */
	bool is_restore;
	bool has_kept;   /* the sandbox was changing a path that the action was to change, and keeps its version */
	bool has_stayed; /* the copy has been kept behind, and the sandbox has yet to get that */

	/* Of the run. */
	bool ignores_dirty;
	struct strv run_projects;
};

struct project {
	/* Borrowed. */
	const struct user *user;
	const struct policy *policy;
	const struct strv *siblings; /* all the projects of the same run, or NULL */

	struct pending files;
	struct gitdir_location location; /* of the work tree that holds it; zeroed if none does */
	struct pending git; /* the layer over a git directory outside; sandbox.project is NULL if none */
	bool shows_git;     /* this run mounts that layer */
	bool restored;      /* restored from a snapshot, and not normalized since */
	bool keeps_nothing; /* the latest normalizing found no kept work outside the project */
	size_t hid_before;  /* how many --hide patterns the sandbox had before this run */
	int start_index;    /* the host's index as this run sees it, or -1; a thread may put a newer one there */
	int host_lock;      /* the project's directory while it is locked for writing; or -1 */
	struct import_records imports;
	struct live_action live;
	struct strv paths; /* those in it that the command line names, to which a review or a sync is narrowed */
	struct ignoring ignoring;
	struct redacted_layer redacted[2]; /* during a run: see project_redacted() */

	bool files_only; /* a review only finds the changed files, and judges neither them nor git's state */

	/* Filled in by review_project(). */
	bool reviewed;   /* and the layers have not changed since */
	bool has_unseen; /* --sync-risky has refused something as newer than the last review */
	struct position position;
	struct held_rules rules;
	struct repositories repositories;

	/* Filled in by review_projects(); see sync/git/new_repositories.h. */
	bool has_read_new;
	struct repositories new_repositories;
};

struct projects {
	struct project *items;
	size_t len;
};

#define EACH_LAYER(layer, owner, with_git)               \
	for (__auto_type layer = &(owner)->files; layer; \
	     layer = layer == &(owner)->files && (with_git) ? &(owner)->git : NULL)
#define project_each_layer(layer, owner) EACH_LAYER(layer, owner, (owner)->git.sandbox.project)
#define project_each_shown_layer(layer, owner) EACH_LAYER(layer, owner, (owner)->shows_git)

#define project_redacted(owner, layer) (&(owner)->redacted[(layer) == &(owner)->git])

/* The layer that holds the git directory of the project's own work tree. */
static inline const struct pending *project_git_layer(const struct project *project)
{
	return project->git.sandbox.project ? &project->git : &project->files;
}

/* Whether an action has the layers of a run before it, and no copy of them. */
static inline bool project_is_mounted(const struct project *project)
{
	return project->files.mount >= 0 && !project->files.sandbox.original;
}

static inline const char *project_layer_prefix(const struct project *project, const struct pending *layer)
{
	return layer == &project->git ? EXTERNAL_GIT_NAME : "";
}

/* The path by which the user's patterns select a repository. */
static inline const char *project_repository_path(const struct project *project,
						  const struct repository *repository)
{
	return repository->layer == &project->git ? EXTERNAL_GIT_NAME : repository->dir;
}

/* Looks the sandbox up, changing nothing. */
int project_find(struct project *project, const struct state *state, const struct policy *policy, const char *path,
		 struct error *err);
/* Takes the lock of a sandbox that exists, or with create of a new one. */
int project_lock(struct project *project, bool create, struct error *err);
/* Under the lock: finishes an interrupted restore, and reads the sandbox's records again. */
int project_reload(struct project *project, struct error *err);
/* Opens the layers. If they hold anything, the process gains the right to read files whatever their modes. */
int project_open(struct project *project, struct owner *owner, struct report *report, struct error *err);
/* Frees what one walk has kept for the next, and has them keep nothing until it is opened again. */
void project_drop_cache(struct project *project);
/*
 * Waits until no other sandbox of these projects is writing to them, and keeps the others out until
 * project_unlock_host() or the end of the process. Any earlier review is then out of date.
 */
void projects_lock_host(struct projects *projects, struct report *report);
void project_unlock_host(struct project *project);

/* Whether a file is hidden. name is relative to the top of git's work tree. */
bool project_hides(const struct project *project, const struct git *git, const char *name);

/* A name in location.own or location.common as a path of project_git_layer(), to be freed; or NULL. */
char *project_git_path(const struct project *project, const char *dir, const char *name);
/* Whether the sandbox has its own version of a file of git's, for the work tree that holds the project. */
bool project_has_git_file(const struct project *project, const char *name);

bool project_was_cut_short(const struct project *project);
void projects_free(struct projects *projects);

/* What a review finds in one of the host's repositories: its ref updates and checkouts, and queries on them. */
#pragma once

#include "sync/files/pending.h"
#include "sync/git/changed_refs.h"
#include "sync/git/gitdir.h"
#include "sync/git/index.h"
#include "sync/git/position.h"

#define IMPORT_BRANCH_PREFIX "agentwrap"
/* Arguments for the refs whose commits the user has accepted, which those on an import branch are not yet. */
#define ACCEPTED_REFS "--exclude=agentwrap/*", "--exclude=agentwrap-default*", "--branches", "--remotes"

/* An uncommitted file of the host's, over which git would not merge. */
struct uncommitted {
	char *path;
	bool untracked;
	bool conflicts;
	bool superseded; /* the sandbox's version was made from this one, though it may have undone its edits */
};

struct commit {
	char *id;
	char *subject;
};

/* A ref that differs. A detached HEAD counts as a branch named HEAD, and each new stash as one update. */
struct ref_update {
	char *ref;
	char *old;                  /* the host's id, or NULL */
	char *new;                  /* the sandbox's, or NULL */
	VEC(struct commit) commits; /* the newest first */

	char *blocked;         /* why the commits must go to an import branch; or NULL */
	char *refused;         /* why it is not synced at all; or NULL */
	char *held;            /* why it stays pending, a branch even under --sync-risky; or NULL */
	char *recorded_parent; /* a parent of its commits whose changes they lack; or NULL */
	char *actual_parent;   /* the commit that they were really made from */
	bool touches_held;     /* one of its commits changes a held path */
	bool diverged;         /* both sides moved it */
	bool rewritten;        /* the host did not move: the sandbox replaced its commits */
	bool unrelated;        /* the two have no commit in common */
	bool in_use;           /* a work tree of the host's has the branch checked out */

	/* Set by a sync or an import. */
	bool applied;
	char *import_branch;
	bool was_passed_over; /* it was imported before, and the host's HEAD has moved since without merging it */
	VEC(struct uncommitted) uncommitted;
};

/* A work tree of the repository that lies in the project, or holds it. */
struct checkout {
	char *dir; /* holds its HEAD and index; a path in the layer */
	struct git git;
	bool sandbox_only; /* it is synced as plain files, unless one of the next two is set */
	char *kept_at;     /* its top, if it lies outside the project and is kept between runs; or NULL */
	bool vanished;     /* it lay in a place that is dropped when a run ends, such as /tmp */

	bool is_behind; /* see sync/git/behind.h */

	struct head host;
	struct head ours;
	char *last_logged; /* the commit that the sandbox's HEAD last moved to, or NULL */
	char *lost_branch; /* a branch that the host moved or deleted, which leaves ours detached; or NULL */
	char *tree;        /* the sandbox's index; NULL if it has none of its own, or one with unmerged paths */
	struct index_diff intended; /* its entries from git add -N, which no tree holds */
	bool unmerged;
	struct strv logged;     /* the entries of HEAD's log that only the sandbox has, the oldest first */
	bool has_unreachable;   /* only the log reaches some of their commits; set by git_cleanup() */
	bool has_host_log;      /* the sandbox's log has the latest entry of the host's */
	const char *unfinished; /* an operation that is under way in the sandbox, or NULL */

	bool moves;                  /* a sync would move the host's HEAD to another commit or branch */
	char *blocked;               /* why the host's HEAD cannot be moved, or NULL */
	struct index_diff committed; /* the files that the move changes */
	struct index_diff staged;    /* the index entries that the host lacks, committed or not */
	struct strv staged_only;     /* of these, the paths that show in no other way */

	/* Set by a sync. */
	bool applied;
	size_t left_staged;
	bool has_held_entry; /* one of those is held, and has no file that says so */
	bool unstaged;       /* a discard takes some of the staged entries */
};

struct repository {
	struct pending *layer; /* the layer over its git directory */
	char *dir;             /* that directory, as a path in the layer */
	struct git git;
	unsigned roles; /* a bit for each enum gitdir_role with a changed file */
	bool excluded;  /* by the user's patterns or answers */
	bool is_new;    /* the host lacks it; see sync/git/new_repositories.h */
	bool discarded;
	bool installed; /* the host has its objects */
	bool emptied;   /* a sync has applied all of it */
	char *problem;  /* why the sandbox's state could not be read, or NULL */
	char *scratch;  /* holds the sandbox's new objects, checked; or NULL */

	const char
		*held_unseen; /* what is held and newer than the last review, so that all stays pending; or NULL */

	bool is_partial;  /* those objects lack what a partial clone can fetch */
	size_t unfetched; /* remote-tracking branches that the host has to fetch for itself */

	const struct position *position; /* the project's, if this is its repository; or NULL. Borrowed. */
	struct changed_refs refs;
	struct strv host_refs; /* sorted */
	VEC(struct checkout) checkouts;
	VEC(struct ref_update) updates; /* by name; then the stashes, then those of detached HEADs */
	struct unlisted *unlisted;      /* NULL until unlisted_find() */
};

NAMED_VEC(repositories, struct repository);

static inline bool repository_has(const struct repository *repository, enum gitdir_role role)
{
	return repository->roles & 1U << role;
}

/* Whether the sandbox has stayed behind on this ref, whose value is then its own whatever the host has had. */
bool repository_stays_on(const struct repository *repository, const char *ref);

static inline bool checkout_is_synced_as_files(const struct checkout *checkout)
{
	return checkout->sandbox_only && !checkout->kept_at && !checkout->vanished;
}

/* Sets one of the reasons above, unless an earlier check has set it. */
PRINTF_LIKE(2, 3) void set_reason_once(char **reason, const char *format, ...);

bool ref_update_is_branch(const struct ref_update *update);
/* Whether it is a branch with commits that the host lacks. */
bool ref_update_has_commits(const struct ref_update *update);
/* Adds the ids of those commits. */
void ref_update_list_commits(const struct ref_update *update, struct strv *ids);
/* Whether the host's HEAD would come to name another branch, or no branch. */
bool checkout_switches(const struct checkout *checkout);

/* Whether the update has reached a branch other than the host's current one, so that a switch takes it in. checkout
 * may be NULL. */
bool checkout_needs_switch(const struct checkout *checkout, const struct ref_update *update);

/* The update of head's branch, or of the detached HEAD at its id; or NULL. */
struct ref_update *repository_head_update(const struct repository *repository, const struct head *head);

struct ref_update *repository_find_update(const struct repository *repository, const char *ref);
bool repository_host_has_ref(const struct repository *repository, const char *ref);
/* The host's work tree in which the sandbox worked on the update, or NULL. */
const struct checkout *repository_worked_in(const struct repository *repository, const struct ref_update *update);
/* The host's work tree that has to move along with the update, or NULL. */
const struct checkout *repository_checked_out_in(const struct repository *repository,
						 const struct ref_update *update);
/* The change to a name in one of the repository's directories, or NULL. */
const struct change *repository_change(const struct repository *repository, const char *dir, const char *name);

/* Whether a change is part of this repository's own state. */
bool repository_owns(const struct repositories *all, const struct repository *repository,
		     const struct change *change);

/* Whether anything in it has yet to reach the host. */
bool repository_is_pending(const struct repository *repository);

static inline bool repository_is_shown(const struct repository *repository)
{
	return !repository->excluded && repository_is_pending(repository);
}

size_t repository_count_commits(const struct repository *repository);
bool repository_is_unfinished(const struct repository *repository);
/* Whether a change of the repository's is a directory with a submodule's repository in it. */
bool repository_holds_another(const struct repositories *all, const struct repository *repository,
			      const struct change *change);
/* A git for the repository, with a work tree if the project has one. */
const struct git *repository_git(const struct repository *repository);
/* Drops each update for which keep() gives 0. If it gives -1, so does this. */
int repository_filter_updates(struct repository *repository, int (*keep)(const void *, struct ref_update *),
			      const void *context);
void repository_drop_last_update(struct repository *repository);
/* Drops the updates, and all that was concluded about the checkouts. */
void repository_clear_review(struct repository *repository);

/* A path of the checkout as one of the project, for the caller to free; NULL if it lies outside. */
char *checkout_project_path(const struct checkout *checkout, const char *project, const char *path);
/* The change to a path of the checkout among the project's files, or NULL. */
struct change *checkout_change(const struct checkout *checkout, const struct pending *files, const char *path);

void repository_free(struct repository *repository);
void repositories_free(struct repositories *repositories);

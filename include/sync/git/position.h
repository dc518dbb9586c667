/*
 * Records where the sandbox stands with respect to the host's checkout, in the file "position": the strings of
 * struct position in order, each ended by NUL and empty for NULL, and then its paths, each after the first letter
 * of its list. It runs no git, since every start needs it.
 */
#pragma once

#include "base/text.h"
#include "state/sandbox.h"
#include "sync/git/gitdir_location.h"

#define POSITION "position"

struct head {
	char *branch; /* NULL while detached */
	char *id;     /* NULL before the first commit */
};

struct position {
	struct head seen; /* the host's HEAD, when it was last looked at */
	char *operation;  /* the merge or the like that was unfinished there; or NULL */

	/* While the sandbox stays behind; else zeroed. */
	struct head left; /* the host's HEAD as the sandbox last followed it */
	struct head own;  /* the sandbox's */
	char *unsettled;  /* not NULL while git inside may have taken something from the host's new checkout */

	char *mixed; /* a commit of the sandbox's that did; or NULL */

	char *has_worked; /* not NULL if a sync has taken work of the present run */

	char *checked_out; /* the latest left.id whose files the host's checkout has had */
	char *left_tip;    /* the host's value of left.branch, when it was last looked at; or NULL */

	/* Paths of the project, sorted. */
	struct strv
		followed;  /* uncommitted on the host, and no part of its move or of its work on another branch */
	struct strv given; /* kept files that the host lacks, whose deletion therefore leaves no whiteout */
};

/* Either may be NULL, or be the head's own. */
void head_set(struct head *head, const char *branch, const char *id);
bool head_is_same(const struct head *a, const struct head *b);
void head_free(struct head *head);

static inline bool position_is_behind(const struct position *position)
{
	return position->left.id;
}

static inline bool position_is_on_another_branch(const struct position *position)
{
	return position_is_behind(position) && !same_text(position->seen.branch, position->left.branch);
}

void position_load(struct position *position, const struct sandbox *sandbox);
/* It writes nothing if the file is up to date. */
int position_save(const struct position *position, const struct sandbox *sandbox, struct error *err);

/* Sets seen and operation to how the host's checkout is now. seen has no id if only git can read the refs. */
void position_look(struct position *position, const struct gitdir_location *location);
bool position_saw_same(const struct position *a, const struct position *b);
/* Copies those two. */
void position_take_seen(struct position *position, const struct position *from);

/* The host's value of a branch, for the caller to free; NULL if it has none, or branch is NULL. */
char *position_read_branch(const struct gitdir_location *location, const char *branch);

/* Whether the host's checkout, or the branch that it has left, is no longer as the sandbox's record has seen it. */
bool position_host_has_moved(const struct sandbox *sandbox, const struct gitdir_location *location);
/* When the host's HEAD last moved, in nanoseconds. */
int64_t position_host_moved_at(const struct gitdir_location *location);

/* Whether git is writing the files of the host's checkout, or is about to move its HEAD. */
bool position_host_is_moving(const struct gitdir_location *location);

/* The line that tells the user, for the caller to free; NULL unless the sandbox has stayed behind. */
char *position_describe(const struct position *position, const char *label);
void position_free(struct position *position);

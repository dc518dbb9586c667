/*
 * Lists all that a sync or an import would put into one of the host's repositories: the commits, and each version
 * of a file in them, in an index, under a tag or in the Git LFS store. It starts from the pack that the host would
 * get, so that an object which no ref accounts for is listed too.
 */
#pragma once

#include "sync/git/blobs.h"
#include "sync/project.h"

/* What brings something to the host. Where several do, the first counts. */
enum source_kind {
	SOURCE_HEAD, /* what a work tree of the host's has checked out in the sandbox */
	SOURCE_BRANCH,
	SOURCE_STASH,
	SOURCE_REF, /* a tag, notes, or any other */
	SOURCE_INDEX,
	SOURCE_REMOTE,
	SOURCE_REFLOG,
	SOURCE_NONE,
	SOURCE_LFS,
};

struct source {
	enum source_kind kind;
	const struct ref_update *update; /* or NULL */
	const struct checkout *checkout; /* or NULL */
};

struct incoming_commit {
	char *id; /* first, for compare_strings() */
	struct strv parents;
	struct source source;
	size_t position; /* a child's is less than its parent's */
};

struct tree_entry {
	mode_t mode; /* 0 if there is none */
	struct object_id id;
};

enum { MODE_SUBMODULE = 0160000 };

struct file_version {
	char *path;       /* in the project; ":/" and git's path if it lies outside; NULL for a bare object */
	char *moved_from; /* the same, if renames were asked for and it is one; or NULL */
	struct tree_entry old;
	struct tree_entry new;
	struct source source;
	struct object_id commit;
	const struct change *lfs; /* the new Git LFS object that it points to, or is; or NULL */
	bool is_intent;           /* from git add -N, so that it has no contents */
	bool is_superseded;       /* a later commit has replaced it, or only the reflog has it */
	bool is_of_listed_file;   /* set by unlisted_find() */
	size_t position;
};

NAMED_VEC(file_versions, struct file_version);

struct incoming {
	const struct project *project;
	const struct repository *repository;
	struct strv objects;                 /* "ID TYPE SIZE" for each that the host lacks, sorted */
	VEC(struct incoming_commit) commits; /* by kind of source, and then parents first */
	struct file_versions versions;       /* those of the commits come first, in the same order */
};

/* Set project and repository first. A merge has the files that differ from all its parents, against the first. */
int incoming_read_commits(struct incoming *incoming, bool with_renames, struct error *err);
/* After that, adds the versions that none of these commits accounts for. */
int incoming_read_rest(struct incoming *incoming, struct error *err);
void incoming_free(struct incoming *incoming);

bool tree_entry_same(const struct tree_entry *a, const struct tree_entry *b);
void file_version_free(struct file_version *version);

/* Requests the blobs of both sides, which file_version_read() then gives. A submodule reads as in a patch. */
void file_version_request(const struct file_version *version, struct blob_reader *reader);
int file_version_read(const struct file_version *version, struct blob_reader *reader, struct blob *old,
		      struct blob *new, struct error *err);

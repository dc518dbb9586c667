/*
 * Records the values that the host's refs have had while a sandbox could see them. git gc, pack-refs and stash copy
 * the host's refs into the layer, and only this record tells such a copy from a ref that the sandbox changed.
 *
 * "ref-bases", beside a layer, has a file for each repository in it. That is a list as in sync/git/refs.h, with any
 * number of items for a name. Their values are:
 *
 *     ID        the host's ref had it when the sandbox changed its own, or has had it since
 *     BASE_NONE the host had no such ref then
 *     BASE_LOST the host has moved it since, from a value that is not known
 *     ~ID       the sandbox may have copied it, and no more is known
 *     ^TIME:ID  the host had it until then, when the sandbox still saw the host's ref
 *
 * A repository is given by its git directory's path in the layer. Failure is -1 with errno set.
 */
#pragma once

#include <time.h>

#include "state/whiteout.h"
#include "sync/git/refs.h"

#define BASE_NONE "-"
#define BASE_LOST "?"

struct host_refs {
	struct strv loose;
	struct strv packed; /* some are outdated by loose ones */
	struct strv all;
	struct strv stash; /* its log */
};

int host_refs_read(struct host_refs *host, int gitdir);
/* Adds each value that a sandbox could copy from the host's refs, as ~ID, and sorts the list. */
void ref_bases_add_host_refs(const struct host_refs *host, struct strv *bases);
void host_refs_free(struct host_refs *host);

/* A repository with no file has an empty list. */
int ref_bases_load(struct strv *bases, int sandbox, const char *dir);
int ref_bases_save(const struct strv *bases, int sandbox, const char *dir);
bool ref_bases_exist(int sandbox);
/* Removes the files of all repositories but these. */
void ref_bases_keep_only(int sandbox, const struct strv *dirs);

/* Whether the host's ref has had the value. */
bool ref_bases_have(const struct strv *bases, const char *name, const char *value);
/* Whether the host's ref had the value so shortly before this time that the overlay may still have shown it. */
bool ref_bases_had_recently(const struct strv *bases, const char *name, const char *value, time_t time);
/* Whether the host had the ref when the sandbox changed its own. */
bool ref_bases_existed(const struct strv *bases, const char *name);
/* Returns 1 if the host's ref, now at value or with NULL missing, has not changed; 0 if it has; -1 if unknown. */
int ref_bases_is_unchanged(const struct strv *bases, const char *name, const char *value);
/* Adds the items that bases has for the name. */
void ref_bases_copy(const struct strv *bases, const char *name, struct strv *to);

/*
 * For refs that a running sandbox has just been given, by the paths of their files: replaces what its records say
 * the host had with what those of the copy in from do.
 */
int ref_bases_take_over(int from, int sandbox, const struct strv *paths);

/* Keeps the files up to date while the host works during a run. */
struct ref_bases_watch {
	/* Borrowed. */
	int root;        /* the host's directory */
	const char *dir; /* holds the layer */
	enum engine engine;

	struct strv changed_dirs;
};

/* Call it for each path below the root that has changed, and with changed false for each that is first found. */
void ref_bases_watch_notify(struct ref_bases_watch *watch, const char *path, bool changed);
/* Records the refs that changed. After a failure, a ref that the host deleted may pass for the sandbox's. */
void ref_bases_watch_flush(struct ref_bases_watch *watch);
void ref_bases_watch_free(struct ref_bases_watch *watch);

/* When to call ref_bases_record_early(), in milliseconds into a run: too early for both sides to have run git. */
enum { REF_BASES_EARLY_DELAY = 3 };

/* Records the repository at the top of the host's directory once, for the time until the watch has begun. */
void ref_bases_record_early(const char *root, const char *dir, enum engine engine);

/*
 * Reads and formats refs and reflogs without running git, for repositories that keep them as files. A list of refs
 * is sorted, with an item "NAME VALUE" for each; the value is an id, or "@" and the name of another ref. A git
 * directory of -1 holds nothing. Failure is -1 with errno set.
 */
#pragma once

#include "base/strv.h"

#define STASH_REF "refs/stash"
#define STASH_LOG "logs/refs/stash"
/* Arguments that make git list the stashes, the newest first, as "ID MESSAGE". */
#define STASH_LISTING ARGV("log", "--ignore-missing", "--walk-reflogs", "--format=%H %gs", STASH_REF, "--")

bool refs_is_valid_name(const char *name);

/* Whether the ref serves only an operation that is under way, and so is never synced. */
bool refs_is_transient(const char *ref);

/* "main" for refs/heads/main. */
const char *refs_short_name(const char *ref);

/* The two parts of an item. The caller frees the name. */
char *refs_name_of(const char *item);
const char *refs_value_of(const char *item);

/* The first item for the name, or NULL. */
char *const *refs_find(const struct strv *refs, const char *name);
/* The value of that item, or NULL. */
const char *refs_lookup(const struct strv *refs, const char *name);

/* Whether the git directory has a reftable, which only git reads. */
bool refs_use_reftable(int gitdir);

int refs_read_loose(int gitdir, struct strv *refs);
/* Fails with EBADMSG if git would not accept the file. */
int refs_read_packed(int gitdir, struct strv *refs);
/* The text of a packed-refs file, less the symbolic refs. */
void refs_format_packed(const struct strv *refs, struct buf *text);
/* The text of a loose ref's file, for the caller to free. */
char *refs_format_loose(const char *value);

/* Adds the items of over, and those of under whose names it lacks. */
void refs_overlay(const struct strv *over, const struct strv *under, struct strv *refs);

/* Adds each entry, the oldest first, as "ID WHO WHEN\tWHY". A missing log is empty. */
int refs_read_log(int gitdir, const char *path, struct strv *entries);
/* The id of its last entry, for the caller to free; or NULL. */
char *refs_last_logged(int gitdir, const char *path);
/* The text of such a log, in which the first entry moves on from the id from, or with NULL from nothing. */
void refs_format_log(const struct strv *entries, const char *from, struct buf *text);

/*
 * Runs git on the host, on a repository whose config is the host's own. Hooks, fsmonitor, transports and
 * maintenance are off, so that nothing in the work tree can be started by way of it.
 */
#pragma once

#include "base/error.h"
#include "base/strv.h"

struct git {
	char *dir;
	char *top;             /* the work tree, or NULL */
	struct strv variables; /* NAME=VALUE; they override the process's own */
};

/* Copies the paths. */
struct git git_at(const char *dir, const char *top);
void git_set(struct git *git, const char *name, const char *value);
struct git git_with(const struct git *git, const char *name, const char *value);
void git_free(struct git *git);

/* input and out may be NULL. Any exit code but 0 is a failure. */
int git_run(const struct git *git, const char *const *args, const struct buf *input, struct buf *out,
	    struct error *err);
/* Like git_run(), for a command that exits with 1 if it has nothing to print. */
int git_filter(const struct git *git, const char *const *args, const struct buf *input, struct buf *out,
	       struct error *err);
int git_run_from(const struct git *git, const char *const *args, int input, struct error *err);

/* Adds each field of the output. */
int git_list(const struct git *git, const char *const *args, const struct buf *input, char separator,
	     struct strv *fields, struct error *err);

/* For a command that answers with exit code 0 or 1; returns 1 or 0. line, if given, gets the first line or NULL. */
int git_ask(const struct git *git, const char *const *args, char **line, struct error *err);

/* Returns 1 if tip has commit in its history, else 0. */
int git_contains(const struct git *git, const char *tip, const char *commit, struct error *err);

/* Sets *id to what name resolves to, or to NULL. */
int git_resolve(const struct git *git, const char *name, char **id, struct error *err);

/* For each of ids, one to a line, adds "ID TYPE SIZE", or a line that ends in " missing". */
int git_describe_objects(const struct git *git, const struct buf *ids, struct strv *answers, struct error *err);

/* Quotes a path for a list of alternates. The caller frees it. */
char *git_quote(const char *path);
bool git_is_id(const char *text);

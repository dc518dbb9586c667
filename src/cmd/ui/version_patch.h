/* A version of a file that git holds, as a patch and in words. It is compared here, so git runs no driver. */
#pragma once

#include "cmd/ui/json.h"
#include "cmd/ui/patch.h"
#include "sync/git/incoming.h"

/* Takes the version's blobs from the reader. The patch borrows its paths. */
int version_patch_read(const struct repository *repository, const struct file_version *version,
		       struct blob_reader *reader, struct file_patch *patch, struct error *err);

/* "commit 3036f5b on topic" or "the index", for the caller to free. commit may be "". */
char *source_describe(struct source source, const char *commit);

/* Sets "source" and "ref". */
void json_set_source(json_t *object, struct source source);
/* Its path, status, mode and id. */
json_t *version_as_json(const struct file_version *version);

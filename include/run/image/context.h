/* Hashes a Containerfile with the part of its directory that a build reads. */
#pragma once

#include "base/error.h"
#include "run/image/containerfile.h"

enum context_hash_kind {
	CONTEXT_BY_STATUS,   /* quick: it changes whenever the other could */
	CONTEXT_BY_CONTENTS, /* the same for the same bytes and modes, wherever they lie */
};

/* Returns the hash in hex, for the caller to free. */
char *context_hash(const char *containerfile, enum context_hash_kind kind, struct error *err);

/* Reads the file into text, and parses it. */
int containerfile_load(const char *path, struct containerfile *file, struct buf *text, struct error *err);

/* Which images and files a Containerfile uses, as far as can be told without building it. Pure. */
#pragma once

#include "base/strv.h"

struct containerfile {
	struct strv bases;  /* what FROM and --from name, other than scratch and earlier stages */
	struct strv inputs; /* anchored patterns for what it reads of its context */
	bool reads_all;     /* or it may read any of that */
};

void containerfile_read(struct containerfile *file, const char *text);
/* Whether it may read path, or with is_dir anything below. */
bool containerfile_reads(const struct containerfile *file, const char *path, bool is_dir);
void containerfile_free(struct containerfile *file);

/* Adds the anchored patterns of a .containerignore; none if it has exceptions. */
void containerfile_read_ignored(const char *text, struct strv *patterns);

/* One file's part of a patch, in git's format. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "cmd/ui/view.h"
#include "sync/files/textdiff.h"

enum patch_form {
	PATCH_EXACT,     /* for git apply: byte for byte */
	PATCH_READABLE,  /* for a person: escaped, and without binary payloads */
	PATCH_COMMENTED, /* readable, on lines that git apply passes over */
};

struct patch_out {
	const struct view *view;
	enum patch_form form;
};

struct patch_side {
	const char *path;
	mode_t mode; /* 0 if there is no such file */
	int64_t size;
	char id[41]; /* git's name for the contents; empty if it was not worked out */
};

struct file_patch {
	struct patch_side old;
	struct patch_side new;
	bool differs; /* in contents */
	bool binary;
	struct hunks hunks; /* unless it is binary */
};

/* The mode as git records it. */
unsigned patch_mode(mode_t mode);
/* Whether git apply takes a file of this path and type. */
bool patch_can_carry(const char *path, mode_t mode);

/* All but the payload of an exact binary patch, which the caller streams next. */
void patch_print_file(const struct patch_out *out, const struct file_patch *patch);
void patch_print_hunk(const struct patch_out *out, const struct hunk *hunk);
/* Starts a line that git apply passes over. */
void patch_begin_comment(const struct view *view);
void file_patch_free(struct file_patch *patch);

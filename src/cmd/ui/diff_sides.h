/* The two versions of a changed path: the host's present one, and what a sync would write. */
#pragma once

#include "base/sys/tree.h"
#include "cmd/ui/binary_patch.h"
#include "cmd/ui/patch.h"
#include "sync/files/pending.h"

struct version {
	mode_t mode; /* 0 unless it is a file or a symlink */
	int64_t size;
	struct buf bytes;
	int large; /* the file, in place of its bytes, if it is over TEXT_SIZE_LIMIT; else -1 */
};

#define VERSION_INIT        \
	{                   \
		.large = -1 \
	}

struct versions {
	const struct pending *pending;
	struct cursor host;
	struct cursor upper;
	struct cursor other; /* the layer that --against names */
};

struct versions versions_of(const struct pending *pending);
/*
 * Both return 0 if the path has been removed or replaced since the scan, as under a running sandbox, and 1 once
 * version holds it.
 */
int versions_load_old(struct versions *versions, const struct change *change, struct version *version,
		      struct error *err);
int versions_load_new(struct versions *versions, const struct change *change, struct version *version,
		      struct error *err);
void versions_free(struct versions *versions);

/* The version that both sides started from. False if it was not kept. */
bool version_load_base(const struct pending *pending, const struct change *change, struct buf *text);

bool version_is_text(const struct version *version);
/* These three return -1 with errno set, which is ESTALE if a large file shrinks while it is read. */
int version_same(const struct version *a, const struct version *b);
int version_name(const struct version *version, struct patch_side *side);
int version_print_literal(const struct version *version, struct binary_patch *literal);
void version_free(struct version *version);

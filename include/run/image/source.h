/* What the value of --image names. */
#pragma once

#include "base/error.h"

enum source_kind {
	SOURCE_DIRECTORY,
	SOURCE_LAYOUT,
	SOURCE_ARCHIVE,
	SOURCE_REGISTRY,
	SOURCE_CONTAINERFILE,
	SOURCE_DIGEST, /* of an image in the cache */
};

struct source {
	enum source_kind kind;
	char *text;            /* in a form that names the same from any directory */
	char *path;            /* without links; NULL for a registry or a digest */
	char *tag;             /* within a layout or an archive; or NULL */
	const char *transport; /* of an archive, as skopeo calls it; NULL if that is not known */
};

int source_parse(struct source *source, const char *typed, struct error *err);
void source_free(struct source *source);

/* Whether a reference's registry is on this machine, and so is reached without TLS. */
bool source_is_on_loopback(const char *reference);

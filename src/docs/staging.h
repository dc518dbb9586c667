/*
 * The directory in which an update builds a new version of some docs. Until it is published nothing refers to it,
 * so it can be abandoned at any point.
 */
#pragma once

#include <jansson.h>

#include "base/error.h"

struct staging {
	int docs;   /* locked against other updates */
	int dir;    /* the version */
	char *path; /* of dir */
};

#define STAGING_INIT                  \
	{                             \
		.docs = -1, .dir = -1 \
	}

int staging_begin(struct staging *staging, const char *docs, struct error *err);

/* Makes it the current version, with one rename. */
int staging_publish(struct staging *staging, const json_t *record, struct error *err);

/* Removes each version that is neither current nor held by a run, this one included. */
void staging_free(struct staging *staging);

/* What was published with the current version, for the caller to release; NULL if that cannot be read. */
json_t *docs_read_record(const char *docs);

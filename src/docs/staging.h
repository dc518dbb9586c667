/* A new edition of some docs. Until it is published nothing refers to it, so it can be abandoned at any point. */
#pragma once

#include <jansson.h>

#include "base/error.h"

struct draft {
	int home;   /* locked against other updates */
	int dir;    /* the edition */
	char *path; /* of dir */
};

#define DRAFT_INIT                    \
	{                             \
		.home = -1, .dir = -1 \
	}

int draft_begin(struct draft *draft, const char *home, struct error *err);

/* Makes it the current edition, with one rename. */
int draft_publish(struct draft *draft, const json_t *record, struct error *err);

/* Removes each edition that is neither current nor held by a run, this one included. */
void draft_free(struct draft *draft);

/* What was published with the current edition, for the caller to release; NULL if that cannot be read. */
json_t *record_read(const char *home);

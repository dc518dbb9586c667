/* Fetches and indexes one set of docs. */
#pragma once

#include <jansson.h>

#include "config/policy.h"
#include "plan/host/user.h"

/*
 * Returns the record of the new edition, for the caller to release. After a failure the old one is
 * still current.
 */
json_t *docs_update(const struct docs_source *source, const struct user *user, struct report *report,
		    struct error *err);

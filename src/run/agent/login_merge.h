/*
 * What the two copies of a login become. Pure. A login is a JSON object, and each of its members is merged on its
 * own, since one file may hold several providers' tokens.
 */
#pragma once

#include <time.h>

#include "config/sections.h"

enum { LOGIN_LIMIT = 1 << 20 };

/* Texts; NULL for a file that is missing. */
struct login_versions {
	const char *base; /* the host's, when the two were last merged */
	const char *host;
	const char *inside;
	bool inside_is_later; /* by ctime, which counts only if the login has no time stamp in it */
	bool restores;        /* what the sandbox has removed */
	time_t now;
};

struct login_outcome {
	char *host;
	char *inside;
	char *refusal;     /* why something was not copied to the host; or NULL */
	struct strv added; /* the providers that the host had no login for */
	bool replaces;     /* one that it had, by what may be a new login */
};

void login_merge(const struct agent *agent, const struct login_versions *versions, struct login_outcome *outcome);
void login_outcome_free(struct login_outcome *outcome);

/* The INI grammar of the config and of profiles, read with inih. */
#pragma once

#include "config/policy.h"

struct ini_source {
	const char *label;
	enum rank rank;
	const char *profile;     /* its name, which is also its agent's; NULL for the config */
	const char *const *only; /* optional: the names of the keys to apply */
	bool forgives;           /* a key that fails is passed over */
};

/* Applies every key of text, whose lines end in "\n". Errors start with the label and the line. */
int policy_read_ini(struct policy *policy, const char *text, struct ini_source source, struct error *err);

/* A comment starts after a blank, but not between quotes that open a word or a value. */
void ini_cut_comment(char *line);

/* Trims text in place, and takes off quotes that enclose all of it. */
char *ini_unquote(char *text);

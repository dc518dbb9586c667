/* "~" and "$VAR" in paths. The caller frees the results. */
#pragma once

#include "base/strv.h"

char *expand_home(const char *text, const char *home);

/*
 * Also $VAR, ${VAR}, ${VAR:-DEFAULT} and $$. NULL if a variable without a default is unset or empty: "$DATA/" must
 * never come to mean "/".
 */
char *expand_path(const char *text, const char *home);

/* The same as if no variable were set. */
char *expand_defaults(const char *text, const char *home);

/* Adds the variables that text names. */
void expand_list_variables(const char *text, struct strv *names);

/* Of the name that text starts with; or 0. */
size_t variable_name_length(const char *text);

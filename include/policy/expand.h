/* "~" and "$VAR" in paths. The caller frees the results. */
#pragma once

char *expand_home(const char *text, const char *home);

/* Also $VAR, ${VAR} and $$. NULL if a variable is unset or empty: "$DATA/" must never come to mean "/". */
char *expand_path(const char *text, const char *home);

/* The user's config file, in either format. */
#pragma once

#include "config/policy.h"

/* Applies the file at path, or the template if there is none. */
int policy_read_config(struct policy *policy, const char *path, struct error *err);

/* A config's or profile's text, with no byte order mark and with lines that end in "\n". Errors call it name. */
char *settings_read(const char *path, const char *name, struct error *err);

/* Makes such a text of a file's contents. The caller frees it. */
char *settings_plain_lines(const char *text);

/* --chat: a directory of the day in place of a project. */
#pragma once

#include "cmd/actions.h"

/* Makes it, unless this is a dry run, and returns its real path for the caller to free. */
char *chat_directory(const struct context *context, struct error *err);

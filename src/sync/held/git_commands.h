/* The files that a setting of git's may make it run. */
#pragma once

#include "sync/git/gitconfig.h"

/* Adds their absolute paths, for a repository whose work tree is top. They need not exist. */
void git_command_files(const struct gitconfig_entry *entry, const char *top, const char *home, struct strv *paths);

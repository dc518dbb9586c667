/* The object directories that one of the host's repositories borrows from, as after git clone --shared. */
#pragma once

#include "base/strv.h"

/* Adds the real paths of objects and of its alternates, at any depth. */
void alternates_list(const char *objects, struct strv *real);

/* Adds the alternates of a repository and of its submodules, as they are spelled, if they are object directories.
 */
void alternates_of_repository(const char *git_dir, struct strv *named);

/* Whether a name that is new to the host's repository is safe to give it. */
#pragma once

#include "sync/git/repository.h"

/* Sets *verdict, unless it is set, if the ref cannot exist beside the host's or would be mistaken for another. */
void refname_check(const struct repository *repository, const char *ref, char **verdict);
bool repository_host_has_ref(const struct repository *repository, const char *ref);

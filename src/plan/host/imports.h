/* Finds the files that an agent's instructions import with @PATH. */
#pragma once

#include "plan/host/facts.h"

/* Adds those of file, and theirs in turn. What a sandbox could have written imports nothing outside its reach. */
void imports_list(const struct facts *facts, const char *file, struct strv *paths, struct report *report);

/* Finds what has to stay masked inside the mounts. */
#pragma once

#include "host/facts.h"

void gather_secrets(struct facts *facts);
/* Adds the names of the regular files directly in dir, a real path, that the policy masks. */
void list_masked_files(struct facts *facts, const char *dir, struct strv *names);

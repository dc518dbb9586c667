/* Finds what has to stay masked inside the mounts. */
#pragma once

#include "host/facts.h"

/* Needs all the mounts to be known. */
int gather_secrets(struct facts *facts, struct report *report, struct error *err);

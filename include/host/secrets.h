/* Finds what has to stay masked inside the mounts. */
#pragma once

#include "host/facts.h"

void gather_secrets(struct facts *facts);

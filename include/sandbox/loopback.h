/* The one interface of a sandbox with no network. */
#pragma once

#include "base/error.h"

int loopback_up(struct error *err);

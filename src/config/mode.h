/* Makes a run's mode and its other options agree. */
#pragma once

#include "base/error.h"
#include "config/policy.h"

/* Once every source is read. What the mode rules out is an error if it was typed, or if it protects something. */
int mode_resolve(struct policy *policy, struct error *err);

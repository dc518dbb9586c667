/* The helper that gives the sandbox's network a way out through slirp4netns. */
#pragma once

#include "plan/helper.h"

#define SLIRP_DNS "10.0.2.3"

/* Takes program, a path without links. */
struct helper slirp_helper(char *program, struct origin origin);

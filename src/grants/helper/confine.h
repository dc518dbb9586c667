/* What a network helper gives up before it reads a byte from the sandbox. */
#pragma once

#include <sys/resource.h>

#include "base/error.h"
#include "sandbox/filters/filters.h"

/* Returns the new limit. Call it before helper_confine(). */
rlim_t helper_raise_fd_limit(void);

/*
 * Drops every capability, shuts out debuggers, and loads FILTER_RELAY or FILTER_DIALER. Where the kernel has
 * Landlock, a dialer can read only the system's directories. The process must have one thread.
 */
int helper_confine(enum filter filter, struct error *err);

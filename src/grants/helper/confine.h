/* What a network helper gives up before it reads a byte from the sandbox. */
#pragma once

#include "base/error.h"
#include "sandbox/filters/filters.h"

/*
 * Wipes the host's environment from memory, drops every capability, and loads FILTER_RELAY or FILTER_DIALER. Where
 * the kernel has Landlock, a dialer can read only the system's directories. The process must have one thread.
 */
int net_confine(enum filter filter, struct error *err);

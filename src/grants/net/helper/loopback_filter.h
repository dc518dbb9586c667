/*
 * Keeps packets for the loopback away from slirp4netns. Its --disable-host-loopback closes only the gateway's
 * address: a packet for 127.0.0.1 itself, as a socket that is bound to the device sends it, goes to the host's.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* Filters the tap device that a child holds. The filter belongs to that descriptor, out of the sandbox's reach. */
int loopback_filter_attach(pid_t child, struct error *err);

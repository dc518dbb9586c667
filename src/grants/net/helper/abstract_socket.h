/*
 * The host's abstract sockets. No mount can show one, so a helper relays to it from a path inside. X11 and D-Bus
 * pass descriptors, and so does the relay.
 */
#pragma once

#include "plan/helper.h"

/* Names start with "@". Asks the kernel's table, since a connection can make a server reset or exit. */
bool abstract_is_bound(const char *name);

struct helper abstract_helper(const char *name, const char *place, struct origin origin);

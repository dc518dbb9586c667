/* The host's abstract sockets, whose names here start with "@". No mount can show one. */
#pragma once

#include "plan/helper.h"

/* Asks the kernel's table, since a connection can make a server reset or exit. */
bool abstract_is_bound(const char *name);

/* The helper that relays to one from a path inside. */
struct helper abstract_helper(const char *name, const char *path, struct origin origin);

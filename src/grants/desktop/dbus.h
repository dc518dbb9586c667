/* The session bus's address: on the host, and in the sandbox. */
#pragma once

#include "grants/grant.h"

/* Adds each Unix socket in a D-Bus address list to sockets: its absolute path, or "@" and its abstract name. */
void bus_list_sockets(const char *addresses, struct strv *sockets);

/* Where the sandbox gets a bus, for the caller to free. Plans the variables that lead there. */
char *bus_sandbox_path(struct grant_context *context, struct origin origin);
bool bus_is_planned(const struct plan *plan);

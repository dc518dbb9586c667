/* The resolver's settings for a network whose name server is not the host's. */
#pragma once

#include "grants/grant.h"

/* Plans an /etc/resolv.conf that names only this IPv4 server, which passes queries to the host's. */
void resolver_plan(struct grant_context *context, const char *server, struct origin origin);

/* Appends such a file to out, with the search list and options of the host's. Returns false if the host has name
 * servers, and none of them on IPv4. */
bool resolver_rewrite(const char *host_file, const char *server, struct buf *out);

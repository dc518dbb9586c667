/* The resolv.conf of a sandbox whose name server is the NAT's. */
#pragma once

#include "base/buf.h"

/* Appends it, with the host's search list and options. Returns false if the host has only IPv6 name servers. */
bool resolver_rewrite(const char *host_file, const char *server, struct buf *out);

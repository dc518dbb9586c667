/*
 * The half of the proxy that decides. It checks each host, looks it up, connects, and alone knows the credentials
 * for the host's own proxy. All that it reads from the sandbox are the frontend's errands.
 */
#pragma once

#include "config/grants.h"
#include "grants/proxy/upstream.h"

/* Confines the process and serves the channel. Returns only on failure, and then the process must exit. */
int proxy_connector_serve(const struct grants *grants, const struct upstreams *upstreams, int channel, int link,
			  struct error *err);

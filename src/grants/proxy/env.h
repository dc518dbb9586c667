/* The variables that send programs to the sandbox's proxy and hide the host's. */
#pragma once

#include "grants/grant.h"
#include "grants/proxy/upstream.h"

/* port is the proxy's, on the sandbox's 127.0.0.1. */
void proxy_env_plan(struct grant_context *context, uint16_t port, const struct upstreams *upstreams,
		    struct origin origin);

/*
 * The proxy behind --allow-domain, in two processes. The porter parses what the sandbox sends, and is given only
 * the connections that the gate has allowed and made. Taking it over gains a sandbox no file and no other host.
 */
#pragma once

#include "grants/proxy/upstream.h"
#include "plan/plan.h"

/* Plans it at a port of the sandbox's 127.0.0.1. The plan borrows the rules, and takes what upstreams holds. */
void proxy_plan(struct plan *plan, uint16_t port, const struct grants *grants, struct upstreams *upstreams,
		struct origin origin);

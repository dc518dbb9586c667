/*
 * The helper of --allow-ssh. For each host it has a door to its agent, and then one to its route if it
 * needs one.
 */
#pragma once

#include "base/sys/report.h"
#include "grants/ssh/key_agent.h"

struct ssh_service {
	struct ssh_programs programs;
	VEC(struct ssh_host) hosts;
	struct key_agent key_agent;
	struct report *report;
};

/* The calls of a struct helper, whose data is an allocated struct ssh_service. */
int ssh_service_prepare(void *data, struct error *err);
int ssh_service_serve(void *data, int link, struct error *err);
void ssh_service_release(void *data);

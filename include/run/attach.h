/*
 * How --enter and a server start jobs in a running sandbox. The supervisor replies to REQUEST_ATTACH with what a
 * job needs of the plan, and passes the connection to init. From then on the client talks to an attach process
 * (run/init/attach.h) as the supervisor talks to init.
 */
#pragma once

#include "run/supervisor.h"

/* In the supervisor. -1 sets errno. */
int attach_send_reply(int client, const struct plan *plan);

/* Over a new connection. Fills in the plan's directory, environment, shell and launcher, unless plan is NULL. */
int attach_request(int connection, struct plan *plan, struct error *err);

/* After that: runs the plan's command on the user's terminal, and returns its exit code. */
int attach_run(int connection, const struct plan *plan, struct run_log *log, int64_t timeout,
	       struct run_outcome *outcome, struct report *report, struct error *err);

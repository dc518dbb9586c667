/*
 * The loop of both ssh helpers: one listener for each host, and one process for each connection.
 *
 * Settings: for each host its name, its alias, and what read_host() takes.
 */
#pragma once

#include "grants/helper/main.h"
#include "grants/ssh/host.h"

struct ssh_server {
	void (*read_host)(struct helper_settings *settings, struct ssh_host *host);
	/* Runs in the connection's process. An error becomes a warning. */
	int (*serve)(const struct ssh_host *host, int client, int settings_fd, struct error *err);

	struct helper_settings settings;
	VEC(struct ssh_host) hosts;
};

/* Returns only on failure. */
void ssh_server_run(struct ssh_server *server, struct error *err);

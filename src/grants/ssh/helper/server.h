/* The loop of both ssh helpers: one listener for each host, and one process for each connection. */
#pragma once

#include "grants/helper/main.h"

struct ssh_server {
	void (*read_host)(struct serializer *settings, struct ssh_host *host);
	/* Runs in the connection's process. An error becomes a warning. */
	int (*serve)(const struct ssh_host *host, int client, int settings_fd, struct error *err);

	int settings_fd;
	VEC(struct ssh_host) hosts;
};

/* Returns only on failure. */
void ssh_server_run(struct ssh_server *server, struct error *err);

/* Makes a sandbox's namespaces, executes init in them, and tells it what to build. */
#pragma once

#include "sandbox/init_config.h"

/*
 * Returns init's pid, and *socket gets the way to it. Init then waits for its config, and ends if the socket is
 * closed instead. cgroup is optional. With is_beside the caller is already root of another sandbox's outer user
 * namespace, which init then shares. The caller must have one thread.
 */
pid_t init_start(int *socket, const int *cgroup, bool is_beside, struct error *err);

/* A failure, of this or of init so far, shows when the next message is due from the socket. */
void init_send_config(int socket, struct init_config *config);

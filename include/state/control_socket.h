/* The socket "entrance" in a sandbox's directory, where its run takes requests (run/control.h). -1 sets errno. */
#pragma once

#include "state/sandbox.h"

/* Under the lock. Clients wait until the supervisor's loop runs. */
int control_socket_open(const struct sandbox *sandbox);
/* Lets another project of the run be reached by the same socket. */
int control_socket_share(const struct sandbox *from, const struct sandbox *to);
void control_socket_remove(const struct sandbox *sandbox);

/* No call on the connection waits for longer than milliseconds, unless that is 0. */
int control_socket_connect(const struct sandbox *sandbox, int milliseconds);

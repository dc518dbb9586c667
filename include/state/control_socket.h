/* The socket "entrance" in a sandbox's directory, by which --enter reaches the init of its run. -1 sets errno. */
#pragma once

#include "state/sandbox.h"

/* Under the lock. Guests wait at it until init has it. */
int control_socket_open(const struct sandbox *sandbox);
/* Lets another project of the run be entered by the same socket. */
int control_socket_share(const struct sandbox *from, const struct sandbox *to);
void control_socket_remove(const struct sandbox *sandbox);

int control_socket_connect(const struct sandbox *sandbox);

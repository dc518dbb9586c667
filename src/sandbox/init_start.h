/* Makes a sandbox's namespaces, and executes init in them. The caller must have one thread. */
#pragma once

#include "sandbox/init_config.h"

/*
 * Returns init's pid. With is_beside the caller is already root of another sandbox's outer user namespace, which
 * init then shares. A failure after the clone comes as a message on the socket.
 */
pid_t init_start(struct init_config *config, bool is_beside, struct error *err);

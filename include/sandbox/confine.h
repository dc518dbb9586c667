/* Builds a sandbox around init, and gives up every privilege that this took. An audit starts here. */
#pragma once

#include "sandbox/init_config.h"

/*
 * The caller is process 1, and root, of the namespaces that sandbox/init_start.h made. Afterwards it can reach no
 * more than a command may, and whatever it starts inherits that. Any step that fails stops the run.
 */
int confine(const struct init_config *config, struct error *err);

/* Measures a sandbox. Its layer can hold a whole node_modules, so that part is remembered until it next changes. */
#pragma once

#include "state/sandbox.h"

/* The space that the sandbox's directory takes. */
uint64_t sandbox_size(const struct sandbox *sandbox);

/* For whoever has changed the layer, under the lock. */
void sandbox_forget_size(const struct sandbox *sandbox);

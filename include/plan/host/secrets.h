/* Finds what has to stay masked inside the mounts. */
#pragma once

#include "plan/host/facts.h"

/* The masks that are built in, and the policy's. */
int gather_masks(struct facts *facts, struct report *report, struct error *err);

/* Completes the secrets, once all the mounts are known. */
int gather_secrets(struct facts *facts, struct error *err);

/* Has a path masked wherever a mount of something above it would show it. Returns 1, or 0 if it names nothing. */
int secrets_add(struct facts *facts, const char *path, struct origin origin, struct error *err);

/* Adds a path, and what it matches as a glob. Fails with errno set. */
int secrets_expand(const struct facts *facts, const char *path, struct strv *paths);

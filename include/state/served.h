/*
 * The file "served" marks a sandbox that a server has made and is to remove. The server holds an flock on it, so
 * one that is not locked tells of a crash.
 */
#pragma once

#include "state/sandbox.h"

/* Makes the sandbox, which must be new. Returns the descriptor that is the claim. */
int claim_take(struct sandbox *sandbox, struct error *err);

enum claim { CLAIM_NONE, CLAIM_HELD, CLAIM_ABANDONED };
enum claim claim_on(const struct sandbox *sandbox);

/* Makes it a sandbox like any other. */
void claim_withdraw(const struct sandbox *sandbox);

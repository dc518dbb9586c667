/*
 * The file "served" marks a sandbox that a server has made and is to remove. The server holds an flock on it, so
 * one that is not locked tells of a crash.
 */
#pragma once

#include "state/sandbox.h"

/* Makes the sandbox, which must be new. Returns the descriptor that holds the lock. */
int served_mark_create(struct sandbox *sandbox, struct error *err);

enum served_mark { SERVED_MARK_NONE, SERVED_MARK_HELD, SERVED_MARK_ABANDONED };
enum served_mark served_mark_on(const struct sandbox *sandbox);

/* Makes it a sandbox like any other. */
void served_mark_remove(const struct sandbox *sandbox);

/*
 * An agent's memory of a project: one directory in the state, which every sandbox of that project mounts. The
 * host's memory is merged into it at each start. Nothing goes the other way, since the host's agent would take it
 * for the user's instructions.
 */
#pragma once

#include "plan/host/facts.h"

/* The directory to mount, for the caller to free. In a mode that keeps nothing, it is a copy. */
char *memory_path(const struct facts *facts, const struct host_state *state, const struct memory_dir *memory);

/* Once the store exists. Also moves in what the sandbox had kept to itself there. -1 sets errno. */
int memory_prepare(const struct facts *facts, const struct host_state *state, const struct memory_dir *memory);

/*
 * An agent with memory that the host lacks and that no other sandbox uses, for the caller to free; or NULL. gone,
 * which may be NULL, names the sessions that do not count.
 */
char *memory_only_in(const struct user *user, const char *session, const struct strv *gone);

/* Removes the memory whose last sandbox is gone. */
void memory_remove_unused(const struct user *user);

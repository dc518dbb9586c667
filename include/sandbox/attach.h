/*
 * A guest is a second supervisor, which has come to a running sandbox by --enter or is a server. Init serves each
 * in a child, so the guest's jobs inherit all that confines the command, and nothing from outside enters the
 * namespaces.
 */
#pragma once

#include "plan/plan.h"

/*
 * In init: takes the guest that waits at the entrance. It returns as fork() does. The child leads a session, and
 * has no other descriptor than *theirs, the guest's socket.
 */
pid_t attach_accept(int entrance, int moves, const struct plan *plan, int *theirs);

/* In that child: kills and reaps all that descends from it. Returns the wait status of job. */
int attach_kill_all(pid_t job);

/* In the guest: fills in the directory, the environment, the shell and the launcher, as the run has them. */
int attach_connect(int socket, struct plan *plan, struct error *err);

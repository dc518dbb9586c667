/*
 * An attach process is a child of init that starts jobs for one client of --enter or of a server, as init does for
 * the supervisor. Its jobs thus inherit all that confines the command, and no process from outside, with what it
 * holds, ever joins the sandbox's namespaces.
 */
#pragma once

#include <sys/types.h>

/* In init. Returns as fork() does, and tells the client READY or why not. renames is as for jobs_serve(). */
pid_t attach_fork(int client, int renames);

/* In the attach process: kills and reaps all its descendants. Returns the wait status of job. */
int attach_kill_all(pid_t job);

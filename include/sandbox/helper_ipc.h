/*
 * A helper's end of its socket to the supervisor.
 *
 * A helper starts before init builds the sandbox, in a session of its own, with /dev/null for its streams and no
 * other descriptor than this socket. It receives its settings, and then the descriptors of plan/helper.h. The
 * command starts once every helper is ready; an error before that stops the run. At the end the helper's process
 * group is killed. If the supervisor is killed, only the helper itself dies with it, so its children need
 * PR_SET_PDEATHSIG.
 */
#pragma once

#include "base/error.h"

/* The socket's number in a helper program. */
enum { HELPER_SOCKET = 3 };

/* Has the kernel kill the caller when its parent dies. Call it again after any change of ids or user namespace. */
int helper_ipc_die_with_parent(int socket, struct error *err);

/* Waits for the next descriptor. A listener does not block, and one for AF_INET6 may be HELPER_FD_ABSENT. */
enum { HELPER_FD_ABSENT = -2 };
int helper_ipc_receive_fd(int socket, struct error *err);

int helper_ipc_ready(int socket, struct error *err);

/* One line for the user and the log. While the command has the terminal, it is shown at the end of the run. */
PRINTF_LIKE(2, 3) void helper_ipc_warn(int socket, const char *format, ...);

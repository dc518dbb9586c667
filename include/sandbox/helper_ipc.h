/*
 * A helper's end of its socket to the supervisor.
 *
 * A helper starts before init builds the sandbox, in a session of its own, with /dev/null for its streams and no
 * other descriptor than the link. It takes what it asked for, in the order of plan/helper.h.
 * The command starts once every helper is ready; an error before that stops the run. At the end the helper's
 * process group is killed. If the supervisor is killed only the helper itself follows it, so its children need
 * PR_SET_PDEATHSIG.
 */
#pragma once

#include "base/error.h"

/*
 * Has the kernel kill the caller when the supervisor dies. Call it again after any change of ids or
 * user namespace.
 */
int helper_ipc_die_with_parent(int link, struct error *err);

/* Waits for the next descriptor. A door does not block. One for AF_INET6 may be absent: that is HELPER_FD_ABSENT.
 */
enum { HELPER_FD_ABSENT = -2 };
int helper_ipc_receive_fd(int link, struct error *err);

int helper_ipc_ready(int link, struct error *err);

/* One line for the user and the log. While the command has the terminal it waits for the end of the run. */
PRINTF_LIKE(2, 3) void helper_ipc_warn(int link, const char *format, ...);

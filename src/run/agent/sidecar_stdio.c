#include "run/agent/sidecar_stdio.h"

#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/sys/fd.h"
#include "base/text.h"
#include "grants/net/thread.h"
#include "plan/own_program.h"

#define PROGRAM "/run/agentwrap/bridge"

char *sidecar_stdio_path(const char *sidecar)
{
	return xasprintf(SIDECAR_STDIO_DIR "%s", sidecar);
}

char *sidecar_stdio_socket_path(const char *sidecar)
{
	return xasprintf(SIDECAR_STDIO_DIR "%s.sock", sidecar);
}

int sidecar_stdio_plan(struct plan *plan, const struct sidecar *sidecar, bool on_other_root, struct error *err)
{
	AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
	AUTO_FREE char *path = sidecar_stdio_path(sidecar->name);
	if (!self)
		return fail_errno(err, "cannot find agentwrap's own program, which leads to the sidecars");
	plan_add(plan, STEP_RO, PROGRAM, self, sidecar->origin)->mode = S_IFREG;
	if (on_other_root)
		plan_own_program(plan, path, PROGRAM, true, sidecar->origin);
	else
		plan_add(plan, STEP_SYMLINK, path, PROGRAM, sidecar->origin);
	return 0;
}

const char *sidecar_stdio_called_for(char **argv)
{
	return text_after(streq(argv[0], PROGRAM) && argv[1] ? argv[1] : argv[0], SIDECAR_STDIO_DIR);
}

static void *send_requests(void *argument)
{
	AUTO_FREE int *connection = argument;
	copy_all(STDIN_FILENO, *connection);
	shutdown(*connection, SHUT_WR);
	return NULL;
}

int sidecar_stdio_run(const char *sidecar, struct error *err)
{
	AUTO_FREE char *path = sidecar_stdio_socket_path(sidecar);
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (connection < 0 || connect(connection, (struct sockaddr *)&address, sizeof(address)) < 0) {
		error_set_errno(err, "cannot reach the sidecar %s", sidecar);
		return fail_advice(err, "start the run again to get it back");
	}
	int *shared = xcalloc(1, sizeof(*shared));
	*shared = connection;
	if (thread_start(send_requests, shared) < 0)
		return fail_errno(err, "cannot talk to the sidecar %s", sidecar);
	copy_all(connection, STDOUT_FILENO);
	return 0;
}

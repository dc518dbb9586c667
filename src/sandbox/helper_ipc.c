#include "sandbox/helper_ipc.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>

#include "sandbox/message.h"

int helper_ipc_die_with_parent(int socket, struct error *err)
{
	struct pollfd supervisor = { .fd = socket };
	if (prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) < 0)
		return fail_errno(err, "cannot tie a helper to agentwrap");
	return poll(&supervisor, 1, 0) == 0 ? 0 : fail(err, "agentwrap is gone");
}

int helper_ipc_receive_fd(int socket, struct error *err)
{
	AUTO(envelope) envelope = ENVELOPE_INIT;
	if (message_expect(socket, MESSAGE_LISTENER, &envelope, err) < 0)
		return -1;
	return envelope.fds[0] < 0 ? HELPER_FD_ABSENT : take_fd(&envelope.fds[0]);
}

int helper_ipc_ready(int socket, struct error *err)
{
	if (message_send(socket, (struct message){ .type = MESSAGE_READY }, NULL, 0) < 0)
		return fail_errno(err, "cannot reach agentwrap");
	return 0;
}

void helper_ipc_warn(int socket, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	AUTO_FREE char *text = xvasprintf(format, args);
	va_end(args);
	message_send_text(socket, (struct message){ .type = MESSAGE_NOTICE }, text);
}

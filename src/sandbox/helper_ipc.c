#include "sandbox/helper_ipc.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>

#include "sandbox/message.h"

int helper_ipc_die_with_parent(int link, struct error *err)
{
	struct pollfd supervisor = { .fd = link };
	if (prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) < 0)
		return fail_errno(err, "cannot tie a helper to agentwrap");
	return poll(&supervisor, 1, 0) == 0 ? 0 : fail(err, "agentwrap is gone");
}

int helper_ipc_receive_fd(int link, struct error *err)
{
	AUTO(envelope) gift = ENVELOPE_INIT;
	if (message_expect(link, MESSAGE_LISTENER, &gift, err) < 0)
		return -1;
	return gift.fds[0] < 0 ? HELPER_FD_ABSENT : take_fd(&gift.fds[0]);
}

int helper_ipc_ready(int link, struct error *err)
{
	if (message_send(link, (struct message){ .type = MESSAGE_READY }, NULL, 0) < 0)
		return fail_errno(err, "cannot reach agentwrap");
	return 0;
}

void helper_ipc_warn(int link, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	AUTO_FREE char *text = xvasprintf(format, args);
	va_end(args);
	message_send_text(link, (struct message){ .type = MESSAGE_NOTICE }, text);
}

#include "grants/helper/main.h"

#include <signal.h>
#include <stdio.h>

#include "sandbox/message.h"

int helper_settings_receive(serialize_fields *fields, void *data, int *fd, struct error *err)
{
	AUTO(envelope) envelope = ENVELOPE_INIT;
	if (message_expect(HELPER_SOCKET, MESSAGE_LISTENER, &envelope, err) < 0)
		return -1;
	if (fd)
		*fd = take_fd(&envelope.fds[1]);
	return serializer_load(envelope.fds[0], fields, data, err);
}

int main(void)
{
	if (fcntl(HELPER_SOCKET, F_SETFD, FD_CLOEXEC) < 0) {
		fputs("This program is a part of agentwrap, which alone starts it.\n", stderr);
		return 2;
	}
	struct error err = { 0 };
	signal(SIGPIPE, SIG_IGN);
	if (close_all_except(&(int){ HELPER_SOCKET }, 1) < 0)
		error_set_errno(&err, "cannot detach a helper");
	else if (helper_ipc_die_with_parent(HELPER_SOCKET, &err) == 0)
		helper_run(&err);
	if (err.text)
		message_send_error(HELPER_SOCKET, &err);
	_exit(1);
}

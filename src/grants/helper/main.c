#include "grants/helper/main.h"

#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/text.h"
#include "sandbox/message.h"

int helper_read_strings(int fd, struct strv *strings)
{
	struct stat status;
	if (fstat(fd, &status) < 0)
		return -1;
	size_t size = (size_t)status.st_size;
	AUTO_FREE char *data = xcalloc(size + 1, 1);
	if (pread(fd, data, size, 0) != status.st_size)
		return -1;
	strv_split(strings, data, size, '\0');
	return 0;
}

int helper_settings_receive(struct helper_settings *settings, struct error *err)
{
	AUTO(envelope) envelope = ENVELOPE_INIT;
	if (message_expect(HELPER_SOCKET, MESSAGE_LISTENER, &envelope, err) < 0)
		return -1;
	*settings = (struct helper_settings){ .fd = take_fd(&envelope.fds[1]) };
	if (helper_read_strings(envelope.fds[0], &settings->strings) < 0)
		return fail_errno(err, "cannot read a helper's settings");
	if (!streq(helper_settings_text(settings), VERSION))
		return fail(err, "its helper is from version " VERSION ", and agentwrap is not; "
				 "install them together, and start agentwrap again");
	return 0;
}

bool helper_settings_left(const struct helper_settings *settings)
{
	return settings->next < settings->strings.len;
}

char *helper_settings_text(struct helper_settings *settings)
{
	if (!helper_settings_left(settings))
		abort();
	return settings->strings.items[settings->next++];
}

size_t helper_settings_number(struct helper_settings *settings)
{
	return strtoul(helper_settings_text(settings), NULL, 10);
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

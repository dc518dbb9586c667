/*
 * agentwrap-clipboard hands a sandbox the image in the desktop's clipboard, which it gets from the host's wl-paste
 * or xclip. Those need the desktop, so it is not confined. It never reads a byte from the sandbox: the socket that
 * a client connects to says what it wants.
 */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "base/sys/fd.h"
#include "base/sys/process.h"
#include "grants/desktop/image_types.h"
#include "grants/helper/main.h"

/* The program that owns the clipboard may hang, or never end. */
enum { WAIT_SECONDS = 10, IMAGE_LIMIT = 128 << 20 };

/* Leaves out empty if the command fails, as it does for an empty clipboard. */
static void run_tool(const struct clipboard_settings *settings, const struct strv *argv, struct buf *out)
{
	AUTO_FD int output = memory_file("", 0);
	pid_t pid = output < 0 ? -1 : fork();
	if (pid == 0) {
		alarm(WAIT_SECONDS);
		setrlimit(RLIMIT_FSIZE, &(struct rlimit){ IMAGE_LIMIT, IMAGE_LIMIT });
		setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
		if (prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) == 0 && dup2(output, STDOUT_FILENO) >= 0)
			execve(argv->items[0], argv->items, settings->variables.items);
		_exit(1);
	}
	if (pid < 0 || process_wait(pid) != 0 || lseek(output, 0, SEEK_SET) < 0 ||
	    read_all(output, IMAGE_LIMIT - 1, out) < 0)
		buf_truncate(out, 0);
}

static void read_image(const struct clipboard_settings *settings, const struct image_type *type, struct buf *out)
{
	AUTO(strv) argv = { 0 };
	strv_extend(&argv, &settings->read);
	strv_add(&argv, type->name);
	run_tool(settings, &argv, out);
	/* Some owners answer with their text, whichever type they are asked for. */
	if (!image_has_type(out, type))
		buf_truncate(out, 0);
}

static void answer(const struct clipboard_settings *settings, size_t request, int client)
{
	AUTO(buf) listing = { 0 };
	AUTO(strv) offered = { 0 };
	run_tool(settings, &settings->list, &listing);
	strv_split(&offered, buf_text(&listing), listing.len, '\n');

	AUTO(buf) reply = { 0 };
	for (size_t i = 0; i < IMAGE_TYPES; i++) {
		if (!strv_has(&offered, image_types[i].name))
			continue;
		if (request == TYPE_LIST)
			buf_printf(&reply, "%s\n", image_types[i].name);
		else if (request == i)
			read_image(settings, &image_types[i], &reply);
	}
	write_all(client, reply.data, reply.len);
}

void helper_run(struct error *err)
{
	static struct clipboard_settings settings;
	struct pollfd listeners[TYPE_LIST + 1];
	if (helper_settings_receive(serialize_clipboard, &settings, NULL, err) < 0)
		return;
	for (size_t i = 0; i < ARRAY_LEN(listeners); i++) {
		listeners[i] = (struct pollfd){ helper_ipc_receive_fd(HELPER_SOCKET, err), POLLIN };
		if (listeners[i].fd < 0)
			return;
	}
	if (helper_ipc_ready(HELPER_SOCKET, err) < 0)
		return;

	/* One at a time, so that a sandbox cannot fill the host with processes. */
	while (TEMP_FAILURE_RETRY(poll(listeners, ARRAY_LEN(listeners), -1)) > 0)
		for (size_t i = 0; i < ARRAY_LEN(listeners); i++) {
			AUTO_FD int client =
				listeners[i].revents ? accept4(listeners[i].fd, NULL, NULL, SOCK_CLOEXEC) : -1;
			if (client >= 0)
				answer(&settings, i, client);
		}
	error_set_errno(err, "cannot wait for a request for the clipboard");
}

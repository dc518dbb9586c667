#include "grants/ssh/helper/server.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/sys/fd.h"

/* Each connection takes a process. */
enum { CONNECTION_LIMIT = 128 };

static void end_group(int number)
{
	kill(0, SIGKILL);
}

/* A ProxyCommand may start programs that no death signal reaches, so the helper takes its group with it. */
static int end_group_with_parent(struct error *err)
{
	sigset_t none;
	sigemptyset(&none);
	if (sigprocmask(SIG_SETMASK, &none, NULL) < 0 || signal(SIGTERM, end_group) == SIG_ERR ||
	    prctl(PR_SET_PDEATHSIG, SIGTERM, 0, 0, 0) < 0 || prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0)
		return fail_errno(err, "cannot tie a helper to agentwrap");
	return 0;
}

/* Returns whether it has started a process. */
static bool fork_for(const struct ssh_server *server, size_t host, int client)
{
	pid_t pid = fork();
	if (pid != 0)
		return pid > 0;
	struct error err = { 0 };
	signal(SIGTERM, SIG_DFL);
	if (close_all_except((int[]){ client, HELPER_SOCKET, server->settings_fd }, 3) < 0)
		error_set_errno(&err, "cannot close a helper's listeners");
	else
		server->serve(&server->hosts.items[host], client, server->settings_fd, &err);
	if (err.text)
		helper_ipc_warn(HELPER_SOCKET, "%s", err.text);
	_exit(0);
}

static int accept_clients(const struct ssh_server *server, struct pollfd *listeners, struct error *err)
{
	for (size_t running = 0; TEMP_FAILURE_RETRY(poll(listeners, server->hosts.len, -1)) >= 0;) {
		while (waitpid(-1, NULL, WNOHANG) > 0)
			running--;
		for (size_t i = 0; i < server->hosts.len; i++) {
			AUTO_FD int client =
				listeners[i].revents ? accept4(listeners[i].fd, NULL, NULL, SOCK_CLOEXEC) : -1;
			if (client >= 0 && running < CONNECTION_LIMIT)
				running += fork_for(server, i, client);
			else if (client >= 0)
				helper_ipc_warn(
					HELPER_SOCKET,
					"ssh has no room beyond %d connections; have the command open fewer at once",
					CONNECTION_LIMIT);
		}
	}
	return fail_errno(err, "cannot wait for ssh");
}

static void read_hosts(struct serializer *settings, void *data)
{
	struct ssh_server *server = data;
	while (serializer_has_more(settings)) {
		vec_push(&server->hosts, (struct ssh_host){ 0 });
		server->read_host(settings, vec_last(&server->hosts));
	}
}

void ssh_server_run(struct ssh_server *server, struct error *err)
{
	if (helper_settings_receive(read_hosts, server, &server->settings_fd, err) < 0)
		return;
	AUTO_FREE struct pollfd *listeners = xcalloc(server->hosts.len, sizeof(*listeners));
	for (size_t i = 0; i < server->hosts.len; i++) {
		listeners[i] = (struct pollfd){ helper_ipc_receive_fd(HELPER_SOCKET, err), POLLIN };
		if (listeners[i].fd < 0)
			return;
	}
	if (end_group_with_parent(err) == 0 && helper_ipc_ready(HELPER_SOCKET, err) == 0)
		accept_clients(server, listeners, err);
}

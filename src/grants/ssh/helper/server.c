#include "grants/ssh/helper/server.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/sys/fd.h"
#include "grants/ssh/helper/agent.h"
#include "grants/ssh/helper/route.h"
#include "grants/ssh/identities.h"
#include "sandbox/helper_ipc.h"

/* Each connection takes a process. */
enum { CONNECTION_LIMIT = 128 };

enum { AGENT_DOOR, ROUTE_DOOR, DOORS_PER_HOST };

int ssh_service_prepare(void *data, struct error *err)
{
	struct ssh_service *service = data;
	if (key_agent_start(&service->key_agent, service->programs.agent, err) < 0)
		return -1;
	vec_each(host, &service->hosts)
		if (identities_load(host, &service->programs, &service->key_agent, service->report, err) < 0)
			return -1;
	return 0;
}

static void end_group(int number)
{
	kill(0, SIGKILL);
}

/* A ProxyCommand may start programs that no death signal reaches, so the helper takes its group with it. */
static int tie_group(struct error *err)
{
	sigset_t none;
	sigemptyset(&none);
	if (sigprocmask(SIG_SETMASK, &none, NULL) < 0 || signal(SIGTERM, end_group) == SIG_ERR ||
	    prctl(PR_SET_PDEATHSIG, SIGTERM, 0, 0, 0) < 0 || prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0)
		return fail_errno(err, "cannot tie a helper to agentwrap");
	return 0;
}

static int converse(const struct ssh_service *service, size_t door, int client, int link, struct error *err)
{
	const struct ssh_host *host = &service->hosts.items[door / DOORS_PER_HOST];
	signal(SIGTERM, SIG_DFL);
	if (close_all_except((int[]){ client, link, service->key_agent.socket }, 3) < 0)
		return fail_errno(err, "cannot close a helper's doors");
	if (door % DOORS_PER_HOST == ROUTE_DOOR)
		return ssh_route_serve(host, client, err);
	return ssh_agent_serve(host, &service->key_agent, client, link, err);
}

/* Returns whether it has started a process. */
static bool admit(const struct ssh_service *service, size_t door, int client, int link)
{
	pid_t pid = fork();
	if (pid != 0)
		return pid > 0;
	struct error err = { 0 };
	if (converse(service, door, client, link, &err) < 0)
		helper_ipc_warn(link, "%s", err.text);
	_exit(0);
}

static int take_doors(const struct ssh_service *service, struct pollfd *listeners, int link, struct error *err)
{
	for (size_t i = 0; i < service->hosts.len * DOORS_PER_HOST; i++) {
		bool exists = i % DOORS_PER_HOST == AGENT_DOOR || service->hosts.items[i / DOORS_PER_HOST].routed;
		listeners[i] = (struct pollfd){ exists ? helper_ipc_receive_fd(link, err) : -1, POLLIN };
		if (exists && listeners[i].fd < 0)
			return -1;
	}
	return 0;
}

int ssh_service_serve(void *data, int link, struct error *err)
{
	const struct ssh_service *service = data;
	size_t count = service->hosts.len * DOORS_PER_HOST;
	AUTO_FREE struct pollfd *listeners = xcalloc(count, sizeof(*listeners));
	if (take_doors(service, listeners, link, err) < 0 || tie_group(err) < 0 || helper_ipc_ready(link, err) < 0)
		return -1;

	for (size_t live = 0; TEMP_FAILURE_RETRY(poll(listeners, count, -1)) >= 0;) {
		while (waitpid(-1, NULL, WNOHANG) > 0)
			live--;
		for (size_t i = 0; i < count; i++) {
			AUTO_FD int client =
				listeners[i].revents ? accept4(listeners[i].fd, NULL, NULL, SOCK_CLOEXEC) : -1;
			if (client >= 0 && live < CONNECTION_LIMIT)
				live += admit(service, i, client, link);
			else if (client >= 0)
				helper_ipc_warn(
					link,
					"ssh has no room beyond %d connections; have the command open fewer at once",
					CONNECTION_LIMIT);
		}
	}
	return fail_errno(err, "cannot wait for ssh");
}

void ssh_service_release(void *data)
{
	struct ssh_service *service = data;
	key_agent_free(&service->key_agent);
	vec_each(host, &service->hosts)
		ssh_host_free(host);
	free(service->hosts.items);
	free(service->programs.ssh);
	free(service->programs.keygen);
	free(service->programs.agent);
	free(service->programs.add);
	free(service);
}

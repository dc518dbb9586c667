#include "run/agent/sidecar_sandbox.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>

#include "base/sys/clock.h"

static const char *visibility_advice(const struct server *server)
{
	return server->sidecar->sees_project
		       ? "it sees a file outside the project only with ro = PATH in its section"
		       : "it sees your files only with ro = PATH or project = true in its section";
}

int server_start(struct server *server, int client, struct error *err)
{
	const char *name = server->sidecar->name;
	struct message answer;
	struct launch launch = { &server->plan->argv,
				 ++server->jobs,
				 { client, client < 0 ? server->log.write_end : client, server->log.write_end },
				 .missed = &server->missed };
	if (instance_spawn(&server->instance, server->plan, &launch, &answer, err) < 0)
		return fail_context(err, "sidecar %s", name);
	if (answer.type == MESSAGE_NOT_STARTED)
		return fail(err, "sidecar %s cannot run %s: %s; install it, or use --no-sidecars; %s", name,
			    server->plan->argv.items[0], strerror(answer.value), visibility_advice(server));
	vec_push(&server->processes, (struct server_process){ launch.job, client < 0 ? -1 : dup_fd(client) });
	return 0;
}

static void ask_to_end(const struct server *server, struct server_process *process, int signal)
{
	process->kill_due = clock_milliseconds() + GRACE_MILLISECONDS;
	close_fd(&process->client);
	message_send(server->instance.socket, (struct message){ MESSAGE_SIGNAL, process->job, signal, FLAG_GROUP },
		     NULL, 0);
}

void server_signal_all(struct server *server, int signal)
{
	vec_each(process, &server->processes)
		ask_to_end(server, process, signal);
}

void server_kill_lingering(struct server *server)
{
	vec_each(process, &server->processes)
		if (process->kill_due && !clock_timeout(process->kill_due))
			ask_to_end(server, process, SIGKILL);
}

/* Returns whether one has ended. */
static bool record_exit(struct server *server, struct message message)
{
	vec_each(process, &server->processes) {
		if (message.type != MESSAGE_EXITED || process->job != message.job)
			continue;
		server->status = process->kill_due ? 0 : message.value;
		close_fd(&process->client);
		*process = server->processes.items[--server->processes.len];
		return true;
	}
	return false;
}

static int receive_from_init(struct server *server, struct error *err)
{
	AUTO(envelope) envelope = ENVELOPE_INIT;
	int received = message_receive(server->instance.socket, &envelope, err);
	if (received <= 0)
		return fail_out_of_turn(received, err);
	vec_push(&server->missed, envelope.message);
	return 0;
}

int server_wait(struct server *server, int fd, int64_t deadline, struct error *err)
{
	enum { GIVEN, INIT, LINK, LOG, CLIENTS };
	for (;;) {
		while (server->missed.len)
			if (record_exit(server, server->missed.items[--server->missed.len]))
				return WAIT_EXIT;

		size_t count = server->processes.len;
		AUTO_FREE struct pollfd *watched = xcalloc(CLIENTS + count, sizeof(*watched));
		watched[GIVEN] = (struct pollfd){ fd, POLLIN };
		watched[INIT] = (struct pollfd){ server->instance.socket, POLLIN };
		watched[LINK] = (struct pollfd){ server->supervisor, POLLIN };
		watched[LOG] = (struct pollfd){ server->log.read_end, POLLIN };
		for (size_t i = 0; i < count; i++)
			watched[CLIENTS + i].fd = server->processes.items[i].client;
		long ready = TEMP_FAILURE_RETRY(poll(watched, CLIENTS + count, clock_timeout(deadline)));
		if (ready <= 0)
			return ready < 0 ? fail_errno(err, "cannot wait for a sidecar") : WAIT_TIMEOUT;

		for (size_t i = 0; i < count; i++)
			if (watched[CLIENTS + i].revents)
				ask_to_end(server, &server->processes.items[i], SIGTERM);
		if (watched[LOG].revents)
			sidecar_log_drain(&server->log);
		if (watched[LINK].revents)
			return WAIT_RUN_ENDED;
		if (watched[GIVEN].revents)
			return WAIT_READABLE;
		if (watched[INIT].revents && receive_from_init(server, err) < 0)
			return -1;
		if (!server->missed.len && !clock_timeout(deadline))
			return WAIT_TIMEOUT;
	}
}

int fail_with_log(struct server *server, struct error *err, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	AUTO_FREE char *what = xvasprintf(format, args);
	va_end(args);
	AUTO_FREE char *tail = sidecar_log_tail(&server->log);
	error_set(err, "sidecar %s %s: %s", server->sidecar->name, what, *tail ? tail : "it gave no reason");
	if (*tail && server->log.path)
		error_advise(err, "its whole log is %s", server->log.path);
	return fail_advice(err, "%s", visibility_advice(server));
}

void server_free(struct server *server)
{
	instance_free(&server->instance);
	vec_each(process, &server->processes)
		close_fd(&process->client);
	free(server->processes.items);
	free(server->missed.items);
	sidecar_log_free(&server->log);
}

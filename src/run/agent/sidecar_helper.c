#include "run/agent/sidecar_helper.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "base/sys/clock.h"
#include "base/sys/fd.h"
#include "base/text.h"
#include "plan/host/kernel.h"
#include "run/agent/sidecar_stdio.h"
#include "sandbox/helper_ipc.h"
#include "sandbox/instance.h"
#include "state/session.h"

/* For a process to end by itself. */
enum { GRACE_MILLISECONDS = 1000 };

/* A sidecar's messages come through a pipe, so that one that never stops cannot fill the disk. */
struct sidecar_log {
	int write_end; /* for its processes */
	int read_end;
	int file;   /* -1 if it is not kept */
	char *path; /* likewise NULL */
	size_t size;
	struct buf tail;
};

enum { SIZE_LIMIT = 16 << 20, TAIL_SIZE = 600, PIPE_SIZE = 65536 };

/* The file is made in the session, unless that is NULL. */
static int sidecar_log_open(struct sidecar_log *log, const char *session, const char *name, struct error *err)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0)
		return fail_errno(err, "cannot take its messages");
	log->read_end = ends[0];
	log->write_end = ends[1];
	if (fcntl(log->read_end, F_SETFL, O_NONBLOCK) < 0)
		return fail_errno(err, "cannot take its messages");
	AUTO_FREE char *kind = xasprintf("sidecar_%s", name);
	return session && (log->file = session_open_log(session, kind, &log->path, err)) < 0 ? -1 : 0;
}

static void sidecar_log_add(struct sidecar_log *log, const char *data, size_t len)
{
	static const char cut[] = "\nagentwrap: the log ends here, at its limit of 16 MiB\n";
	size_t room = SIZE_LIMIT - log->size;
	write_all(log->file, data, MIN(len, room));
	log->size += MIN(len, room);
	if (len > room) {
		write_all(log->file, cut, strlen(cut));
		close_fd(&log->file);
	}

	buf_add(&log->tail, data, len);
	if (log->tail.len > TAIL_SIZE) {
		memmove(log->tail.data, log->tail.data + log->tail.len - TAIL_SIZE, TAIL_SIZE);
		buf_truncate(&log->tail, TAIL_SIZE);
	}
}

/* Takes what is waiting in the pipe. */
static void sidecar_log_drain(struct sidecar_log *log)
{
	char data[PIPE_SIZE];
	ssize_t len = read(log->read_end, data, sizeof(data));
	if (len > 0)
		sidecar_log_add(log, data, (size_t)len);
}

/* The last of it, on one line, for the caller to free. */
static char *sidecar_log_tail(struct sidecar_log *log)
{
	sidecar_log_drain(log);
	for (size_t i = 0; i < log->tail.len; i++)
		if (!log->tail.data[i] || log->tail.data[i] == '\n')
			log->tail.data[i] = ' ';
	AUTO_FREE char *line = xstrdup(buf_text(&log->tail));
	return xstrdup(text_trim(line));
}

static void sidecar_log_free(struct sidecar_log *log)
{
	sidecar_log_drain(log);
	close_fd(&log->write_end);
	close_fd(&log->read_end);
	close_fd(&log->file);
	free(log->path);
	buf_free(&log->tail);
}

struct server_process {
	uint32_t job;
	int client;       /* its stdin and stdout; -1 if it has none, or once that is gone */
	int64_t kill_due; /* 0 until we ask it to end, after which its status says nothing */
};

/* A sidecar's sandbox and the processes in it. */
struct server {
	const struct sidecar *sidecar;
	const struct plan *plan;
	struct instance instance;
	int supervisor;
	struct sidecar_log log;

	VEC(struct server_process) processes;
	struct messages missed;
	uint32_t jobs;
	int status; /* of the process that ended last */
};

enum wait_result { WAIT_TIMEOUT, WAIT_READABLE, WAIT_EXIT, WAIT_RUN_ENDED };

static const char *visibility_advice(const struct server *server)
{
	return server->sidecar->sees_project
		       ? "it sees a file outside the project only with ro = PATH in its section"
		       : "it sees your files only with ro = PATH or project = true in its section";
}

/* Starts the command, with a socket for its stdin and stdout, or with -1. */
static int server_start(struct server *server, int client, struct error *err)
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

static void server_signal_all(struct server *server, int signal)
{
	vec_each(process, &server->processes)
		ask_to_end(server, process, signal);
}

static void server_kill_lingering(struct server *server)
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

/* Waits for the next, and meanwhile ends each process whose client is gone. fd may be -1, and the deadline 0. */
static int server_wait(struct server *server, int fd, int64_t deadline, struct error *err)
{
	enum { GIVEN, INIT, SUPERVISOR, LOG, CLIENTS };
	for (;;) {
		while (server->missed.len)
			if (record_exit(server, server->missed.items[--server->missed.len]))
				return WAIT_EXIT;

		size_t count = server->processes.len;
		AUTO_FREE struct pollfd *watched = xcalloc(CLIENTS + count, sizeof(*watched));
		watched[GIVEN] = (struct pollfd){ fd, POLLIN };
		watched[INIT] = (struct pollfd){ server->instance.socket, POLLIN };
		watched[SUPERVISOR] = (struct pollfd){ server->supervisor, POLLIN };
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
		if (watched[SUPERVISOR].revents)
			return WAIT_RUN_ENDED;
		if (watched[GIVEN].revents)
			return WAIT_READABLE;
		if (watched[INIT].revents && receive_from_init(server, err) < 0)
			return -1;
		if (!server->missed.len && !clock_timeout(deadline))
			return WAIT_TIMEOUT;
	}
}

/* Fills err with what went wrong and the end of the log. Returns -1. */
PRINTF_LIKE(3, 4) static int fail_with_log(struct server *server, struct error *err, const char *format, ...)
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

/* Ends the sandbox. */
static void server_free(struct server *server)
{
	instance_free(&server->instance);
	vec_each(process, &server->processes)
		close_fd(&process->client);
	free(server->processes.items);
	free(server->missed.items);
	sidecar_log_free(&server->log);
}

enum { DEFAULT_SECONDS = 30, RETRY_MILLISECONDS = 20 };

/* A server of a later version refuses this with an error, which is an answer too. */
static const char initialize_request[] =
	"{\"jsonrpc\":\"2.0\",\"id\":0,\"method\":\"initialize\",\"params\":{\"protocolVersion\":\"2025-06-18\","
	"\"capabilities\":{},\"clientInfo\":{\"name\":\"agentwrap\",\"version\":\"" VERSION "\"}}}\n";

static int seconds_for(const struct server *server)
{
	return server->sidecar->seconds ? server->sidecar->seconds : DEFAULT_SECONDS;
}

static int64_t deadline_for(const struct server *server)
{
	return clock_milliseconds() + (int64_t)seconds_for(server) * 1000;
}

static int fail_start(struct server *server, int event, struct error *err)
{
	if (event == WAIT_EXIT)
		return fail_with_log(server, err, "ended with status %d before it was ready", server->status);
	if (event >= 0)
		fail_with_log(server, err, "was not ready after %d s, which the key wait can raise",
			      seconds_for(server));
	return -1;
}

/* Whatever else it prints first is not the protocol's, and belongs in the log. */
static int await_answer(struct server *server, int socket, struct error *err)
{
	int64_t deadline = deadline_for(server);
	bool at_start = true;
	for (;;) {
		char data[4096];
		int event = clock_timeout(deadline) ? server_wait(server, socket, deadline, err) : WAIT_TIMEOUT;
		if (event != WAIT_READABLE)
			return fail_start(server, event, err);
		ssize_t len = read(socket, data, sizeof(data));
		if (len <= 0)
			socket = -1;
		for (ssize_t i = 0; i < len; at_start = data[i++] == '\n')
			if (at_start && data[i] == '{')
				return 0;
		if (len > 0)
			sidecar_log_add(&server->log, data, (size_t)len);
	}
}

/* Has one process answer MCP's initialize, and ends it: a client has to be the first to speak to its process. */
static int await_stdio(struct server *server, struct error *err)
{
	int pair[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
		return fail_errno(err, "cannot talk to a sidecar");
	AUTO_FD int ours = pair[0];
	AUTO_FD int theirs = pair[1];
	if (write_all(ours, initialize_request, strlen(initialize_request)) < 0)
		return fail_errno(err, "cannot talk to a sidecar");
	if (server_start(server, theirs, err) < 0 || await_answer(server, ours, err) < 0)
		return -1;

	/* It may hold a lock or a port that the next one needs. */
	shutdown(ours, SHUT_WR);
	server_signal_all(server, SIGTERM);
	int event = server_wait(server, -1, clock_milliseconds() + GRACE_MILLISECONDS, err);
	server_signal_all(server, SIGKILL);
	return event < 0 ? -1 : 0;
}

static bool is_listening(int port)
{
	struct sockaddr_in address = { AF_INET, htons((uint16_t)port), { htonl(INADDR_LOOPBACK) } };
	AUTO_FD int client = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	return client >= 0 && connect(client, (struct sockaddr *)&address, sizeof(address)) == 0;
}

/* Starts the server, and leaves it running once its port takes a connection. */
static int await_http(struct server *server, struct error *err)
{
	const struct sidecar *sidecar = server->sidecar;
	if (is_listening(sidecar->port))
		return fail(err, "sidecar %s: something else listens on port %d; choose another", sidecar->name,
			    sidecar->port);
	if (server_start(server, -1, err) < 0)
		return -1;
	for (int64_t deadline = deadline_for(server); !is_listening(sidecar->port);) {
		int event = server_wait(server, -1, clock_milliseconds() + RETRY_MILLISECONDS, err);
		if (event != WAIT_TIMEOUT || !clock_timeout(deadline))
			return fail_start(server, event, err);
	}
	return 0;
}

enum { CLIENT_LIMIT = 64 };

struct sidecar_helper {
	const struct sidecar *sidecar;
	struct plan plan;
	char *session;
};

/* Only an image needs one. It tries the kernel engine first. */
static void list_overlays(const struct plan *plan, struct overlays *overlays)
{
	const struct step *root = plan->steps.items;
	if (!root->layer)
		return;
	AUTO(error) no_fuse = { 0 };
	overlays->fuse_program = kernel_find_fuse(&no_fuse);
	vec_push(overlays,
		 (struct overlay){ root, xstrdup(root->layer), no_fuse.text ? ENGINE_KERNEL : ENGINE_FUSE });
}

/* Takes the descriptors in the order of plan/helper.h. */
static int build(struct server *server, struct overlays *overlays, struct error *err)
{
	const struct plan *plan = server->plan;
	AUTO(trees) trees = trees_for(plan);
	AUTO_FD int owner = helper_ipc_receive_fd(server->supervisor, err);
	if (err->text)
		return -1;
	vec_each(step, &plan->steps)
		if (step->kind == STEP_PROJECT &&
		    (trees.items[step->order] = helper_ipc_receive_fd(server->supervisor, err)) < 0)
			return -1;
	AUTO_FD int network =
		plan->network.value == NETWORK_HOST ? -1 : helper_ipc_receive_fd(server->supervisor, err);
	if (err->text || instance_start_beside(&server->instance, plan, &trees, overlays, owner, network, err) < 0)
		return -1;
	return capabilities_drop(0, CAPABILITIES_BOUNDED, err) < 0
		       ? -1
		       : helper_ipc_die_with_parent(server->supervisor, err);
}

static void accept_client(struct server *server, int listener)
{
	AUTO(error) err = { 0 };
	AUTO_FD int client = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	if (client < 0)
		return;
	server_kill_lingering(server);
	if (server->processes.len >= CLIENT_LIMIT)
		error_set(&err, "it has %d clients already", CLIENT_LIMIT);
	else if (server_start(server, client, &err) == 0)
		return;
	helper_ipc_warn(server->supervisor, "sidecar %s: %s", server->sidecar->name, err.text);
}

/* Returns 0 when the run ends. */
static int serve_clients(struct server *server, int listener, struct error *err)
{
	for (;;) {
		int event = server_wait(server, listener, 0, err);
		if (event < 0 || event == WAIT_RUN_ENDED)
			return event < 0 ? -1 : 0;
		if (event == WAIT_READABLE)
			accept_client(server, listener);
		if (event == WAIT_EXIT && (listener < 0 || server->status)) {
			AUTO(error) ended = { 0 };
			fail_with_log(server, &ended, "has ended with status %d", server->status);
			helper_ipc_warn(server->supervisor, "%s", ended.text);
		}
	}
}

/* A server may have something of its own to save. */
static void stop_servers(struct server *server)
{
	AUTO(error) ignored = { 0 };
	int64_t deadline = clock_milliseconds() + GRACE_MILLISECONDS;
	server->supervisor = -1;
	server_signal_all(server, SIGTERM);
	while (server->processes.len && server_wait(server, -1, deadline, &ignored) == WAIT_EXIT)
		continue;
}

static int serve(void *data, int supervisor, struct error *err)
{
	const struct sidecar_helper *self = data;
	AUTO(overlays) overlays = { 0 };
	list_overlays(&self->plan, &overlays);
	AUTO(server)
	server = { self->sidecar, &self->plan, INSTANCE_INIT, .supervisor = supervisor, .log = { -1, -1, -1 } };
	bool has_listener = self->sidecar->transport.value == TRANSPORT_STDIO;
	if (build(&server, &overlays, err) < 0 ||
	    sidecar_log_open(&server.log, self->session, self->sidecar->name, err) < 0)
		return fail_context(err, "sidecar %s", self->sidecar->name);
	AUTO_FD int listener = has_listener ? helper_ipc_receive_fd(supervisor, err) : -1;
	if (err->text || (has_listener ? await_stdio : await_http)(&server, err) < 0 ||
	    helper_ipc_ready(supervisor, err) < 0 || serve_clients(&server, listener, err) < 0)
		return -1;
	stop_servers(&server);
	return 0;
}

static void release(void *data)
{
	struct sidecar_helper *self = data;
	plan_free(&self->plan);
	free(self->session);
	free(self);
}

void sidecar_helper_plan(struct plan *plan, const struct sidecar *sidecar, struct plan *inside, const char *session)
{
	struct sidecar_helper *self = xcalloc(1, sizeof(*self));
	*self = (struct sidecar_helper){ sidecar, *inside, session ? xstrdup(session) : NULL };
	*inside = (struct plan){ 0 };

	struct helper helper = { "a sidecar's helper", sidecar->origin,
				 .takes_userns = true, .takes_network = self->plan.network.value != NETWORK_HOST,
				 .serve = serve,       .data = self,
				 .release = release };
	vec_each(step, &self->plan.steps)
		if (step->kind == STEP_PROJECT)
			strv_add(&helper.shared, step->dest);
	if (sidecar->transport.value == TRANSPORT_STDIO)
		vec_push(&helper.listeners, (struct listener){ AF_UNIX, sidecar_stdio_socket_path(sidecar->name) });
	vec_push(&plan->helpers, helper);
}

#include "run/helpers.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>

#include "base/escape.h"
#include "base/sys/clock.h"
#include "base/sys/process.h"
#include "config/libexec.h"
#include "run/grants/advice.h"
#include "sandbox/helper_ipc.h"
#include "sandbox/message.h"
#include "state/history.h"
#include "sync/project.h"

/* A helper that handles hostile bytes may itself turn hostile. */
enum { WARNING_LIMIT = 1000 };

static int detach(int socket, struct error *err)
{
	if (close_all_except(&socket, 1) < 0 || setsid() < 0 || null_streams() < 0)
		return fail_errno(err, "cannot detach a helper");
	signal(SIGPIPE, SIG_IGN);
	return helper_ipc_die_with_parent(socket, err);
}

static pid_t start_fork(const struct helper *helper, int socket, struct error *err)
{
	pid_t pid = fork();
	if (pid != 0)
		return pid < 0 ? fail_errno(err, "cannot start %s", helper->name) : pid;
	if (detach(socket, err) == 0 && helper->serve(helper->data, socket, err) == 0)
		_exit(0);
	message_send_error(socket, err);
	_exit(1);
}

static pid_t start_program(const struct helper *helper, int socket, struct error *err)
{
	AUTO_FREE char *path = libexec_find(helper->program, err);
	if (!path)
		return fail_context(err, "%s", helper->origin.label);

	/* It gets only the variables that getaddrinfo() and the loading of libraries depend on. */
	AUTO(strv) env = { 0 };
	for (const char *const *name = ARGV("RES_OPTIONS", "LOCALDOMAIN", "LD_LIBRARY_PATH"); *name; name++)
		if (getenv(*name))
			strv_take(&env, xasprintf("%s=%s", *name, getenv(*name)));

	pid_t pid = -1;
	posix_spawnattr_t attributes;
	posix_spawn_file_actions_t actions;
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
	posix_spawn_file_actions_init(&actions);
	int failure = posix_spawn_file_actions_adddup2(&actions, socket, HELPER_SOCKET);
	for (int stream = 0; stream < 3 && !failure; stream++)
		failure = posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
	if (!failure)
		failure = posix_spawn(&pid, path, &actions, &attributes, (char *const *)ARGV(helper->program),
				      env.len ? env.items : (char *[]){ NULL });
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	errno = failure;
	return failure ? fail_errno(err, "%s: cannot run %s", helper->origin.label, path) : pid;
}

/* The settings travel in a memfd: any user can read an argv, and a packet is too small. */
static int send_settings(const struct helper *helper, int socket, int updates, struct error *err)
{
	AUTO_FD int file = serializer_save(&helper->settings);
	int fds[] = { file, helper->settings_fd ? *helper->settings_fd : updates };
	if (file < 0 ||
	    message_send(socket, (struct message){ .type = MESSAGE_LISTENER }, fds, fds[1] < 0 ? 1 : 2) < 0)
		return fail_errno(err, "cannot start %s", helper->name);
	return 0;
}

static int start_one(struct helper_process *process, struct error *err)
{
	const struct helper *helper = process->helper;
	AUTO_FD int ours = -1;
	AUTO_FD int theirs = -1;
	AUTO_FD int updates = -1;
	if (packet_pair(&ours, &theirs) < 0 ||
	    (helper->takes_updates && packet_pair(&process->updates, &updates) < 0))
		return fail_errno(err, "cannot start %s", helper->name);
	if (helper->program && send_settings(helper, ours, updates, err) < 0)
		return -1;
	if ((process->pid = (helper->program ? start_program : start_fork)(helper, theirs, err)) < 0)
		return -1;
	process->socket = take_fd(&ours);
	return 0;
}

/* A helper that cannot take a descriptor has failed, and will say why. */
static int forward_fds(struct helper_process *process, size_t count, int init, struct error *err)
{
	for (; count; count--) {
		AUTO(envelope) descriptor = ENVELOPE_INIT;
		if (message_expect(init, MESSAGE_LISTENER, &descriptor, err) < 0)
			return -1;
		if (process->helper->is_on_demand)
			process->listener = take_fd(&descriptor.fds[0]);
		else
			message_send(process->socket, descriptor.message, descriptor.fds, descriptor.fds[0] >= 0);
	}
	return 0;
}

static void show_warnings(struct helpers *helpers, bool has_ended)
{
	while (helpers->shown < helpers->warnings.len) {
		AUTO_FREE char *line =
			grant_advice_update(helpers->warnings.items[helpers->shown++], helpers->granted, has_ended);
		if (line)
			report_warning(helpers->report, "%s", line);
	}
}

void helpers_flush_warnings(struct helpers *helpers)
{
	show_warnings(helpers, false);
}

void helpers_warn(struct helpers *helpers, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	AUTO_FREE char *line = xvasprintf(format, args);
	va_end(args);
	if (helpers->warnings.len == WARNING_LIMIT || strv_has(&helpers->warnings, line))
		return;
	strv_add(&helpers->warnings, line);

	AUTO_FREE char *safe = escape_text(line);
	AUTO_FREE char *logged = xasprintf("agentwrap: %s\n", safe);
	run_log_add(helpers->record, logged, strlen(logged));
	if (!helpers->defer_warnings)
		helpers_flush_warnings(helpers);
}

static void record_host(struct helpers *helpers, const char *host, bool is_reached)
{
	if (!helpers->projects || helpers->host_count++ >= WARNING_LIMIT)
		return;
	vec_each(project, helpers->projects)
		history_add(&project->files.sandbox, is_reached ? "reached" : "refused", host, NULL);
}

/* Returns the type of the message. */
static int receive_one(struct helpers *helpers, const struct helper_process *process, struct error *err)
{
	AUTO(envelope) envelope = ENVELOPE_INIT;
	int received = message_receive(process->socket, &envelope, err);
	if (received == 0)
		error_set(err, "%s has died; --doctor checks this machine", process->helper->name);
	if (received <= 0)
		return fail_context(err, "%s", process->helper->origin.label);
	if (envelope.message.type == MESSAGE_NOTICE && envelope.message.value == NOTICE_WARNING)
		helpers_warn(helpers, "%s", envelope.text);
	else if (envelope.message.type == MESSAGE_NOTICE)
		record_host(helpers, envelope.text, envelope.message.value == NOTICE_HOST_REACHED);
	return (int)envelope.message.type;
}

static int prepare(struct helper *helper, struct error *err)
{
	return helper->prepare && helper->prepare(helper, err) < 0 ? fail_context(err, "%s", helper->origin.label)
								   : 0;
}

int helpers_start(struct helpers *helpers, const struct plan *plan, struct report *report, struct error *err)
{
	helpers->report = report;
	vec_each(helper, &plan->helpers)
		if (!helper->is_on_demand && prepare(helper, err) < 0)
			return -1;
	vec_each(helper, &plan->helpers) {
		vec_push(&helpers->all, (struct helper_process){ helper, .socket = -1, -1, -1 });
		if (!helper->is_on_demand && start_one(vec_last(&helpers->all), err) < 0)
			return -1;
	}
	return 0;
}

static int await_ready(struct helpers *helpers, const struct helper_process *process, struct error *err)
{
	for (int type = 0; type != MESSAGE_READY;)
		if ((type = receive_one(helpers, process, err)) < 0)
			return -1;
	return 0;
}

static int connect_from(struct helpers *helpers, size_t first, int init, struct error *err)
{
	struct helper_process *all = helpers->all.items;
	for (size_t i = first; i < helpers->all.len; i++)
		if (forward_fds(&all[i], all[i].helper->takes_userns + all[i].helper->shared.len, init, err) < 0)
			return -1;
	for (size_t i = first; i < helpers->all.len; i++)
		if (forward_fds(&all[i], all[i].helper->takes_network + all[i].helper->listeners.len, init, err) <
		    0)
			return -1;
	for (size_t i = first; i < helpers->all.len; i++)
		if (!all[i].helper->is_on_demand && await_ready(helpers, &all[i], err) < 0)
			return -1;
	return 0;
}

int helpers_connect(struct helpers *helpers, int init, struct error *err)
{
	return connect_from(helpers, 0, init, err);
}

int helpers_add(struct helpers *helpers, const struct plan *plan, int source, struct error *err)
{
	size_t first = helpers->all.len;
	return helpers_start(helpers, plan, helpers->report, err) < 0 ? -1
								      : connect_from(helpers, first, source, err);
}

static void kill_helper(struct helper_process *process)
{
	if (process->pid > 0)
		kill(-process->pid, SIGKILL);
	process_end(&process->pid);
	close_fd(&process->updates);
	close_fd(&process->listener);
}

static int start_on_demand(struct helpers *helpers, struct helper_process *process, struct error *err)
{
	AUTO_FD int listener = take_fd(&process->listener);
	if (prepare(process->helper, err) < 0 || start_one(process, err) < 0)
		return -1;
	message_send(process->socket, (struct message){ .type = MESSAGE_LISTENER }, &listener, 1);
	return await_ready(helpers, process, err);
}

int helpers_update(struct helpers *helpers, struct helper_process *process, const struct serializer *update,
		   struct error *err)
{
	enum { WAIT_MILLISECONDS = 5000 };
	AUTO(envelope) ready = ENVELOPE_INIT;
	AUTO(error) cause = { 0 };
	AUTO_FD int file = serializer_save(update);
	if (file < 0)
		return fail_errno(err, "cannot reach %s", process->helper->name);
	if (process->listener >= 0 && start_on_demand(helpers, process, err) < 0)
		return -1;
	if (message_send(process->updates, (struct message){ .type = MESSAGE_CONFIG }, &file, 1) == 0 &&
	    fd_is_ready(process->updates, WAIT_MILLISECONDS) &&
	    message_expect(process->updates, MESSAGE_READY, &ready, &cause) == 0)
		return 0;
	kill_helper(process);
	return fail(err, "%s has died, and no host can be reached; start the run again with --resume",
		    process->helper->name);
}

void helpers_remove(struct helpers *helpers, size_t index)
{
	struct helper_process *process = &helpers->all.items[index];
	kill_helper(process);
	close_fd(&process->socket);
	*process = helpers->all.items[--helpers->all.len];
}

/* When a helper dies its listeners close, so the command loses a grant and gains nothing. The run goes on. */
static void on_message(void *data, struct event event)
{
	struct helpers *helpers = data;
	vec_each(process, &helpers->all) {
		AUTO(error) err = { 0 };
		if (process->socket != event.fd || receive_one(helpers, process, &err) >= 0)
			continue;
		helpers_warn(helpers, "%s", err.text);
		close_fd(&process->socket);
	}
}

static void on_demand(void *data, struct event event)
{
	struct helpers *helpers = data;
	vec_each(process, &helpers->all) {
		AUTO(error) err = { 0 };
		if (process->listener == event.fd && start_on_demand(helpers, process, &err) < 0)
			helpers_warn(helpers, "%s", err.text);
	}
}

void helpers_register(struct helpers *helpers, struct loop *loop)
{
	loop_remove(loop, on_message, helpers);
	loop_remove(loop, on_demand, helpers);
	vec_each(process, &helpers->all) {
		loop_add(loop, (struct handler){ on_message, helpers, &process->socket });
		if (process->listener >= 0)
			loop_add(loop, (struct handler){ on_demand, helpers, &process->listener });
	}
}

void helpers_stop(struct helpers *helpers)
{
	enum { WAIT_MILLISECONDS = 5000 };
	int64_t deadline = clock_milliseconds() + WAIT_MILLISECONDS;
	vec_each(process, &helpers->all)
		if (process->helper->takes_userns)
			shutdown(process->socket, SHUT_WR);
	vec_each(process, &helpers->all) {
		AUTO(error) ignored = { 0 };
		while (process->helper->takes_userns && process->socket >= 0 &&
		       fd_is_ready(process->socket, clock_timeout(deadline)) &&
		       receive_one(helpers, process, &ignored) >= 0)
			continue;
	}
	vec_each(process, &helpers->all)
		if (process->pid > 0)
			kill(-process->pid, SIGKILL);
}

void helpers_finish(struct helpers *helpers)
{
	vec_each(process, &helpers->all) {
		AUTO(error) ignored = { 0 };
		kill_helper(process);
		if (process->socket >= 0 && shutdown(process->socket, SHUT_RDWR) == 0)
			while (receive_one(helpers, process, &ignored) >= 0)
				continue;
		close_fd(&process->socket);
	}
	show_warnings(helpers, true);
	helpers->granted = NULL;
}

void helpers_free(struct helpers *helpers)
{
	vec_each(process, &helpers->all) {
		kill_helper(process);
		close_fd(&process->socket);
	}
	strv_free(&helpers->warnings);
	free(helpers->all.items);
}

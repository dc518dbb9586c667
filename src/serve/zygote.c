#include "serve/zygote.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/sys/process.h"
#include "base/text.h"
#include "cmd/run/mode.h"
#include "config/serving.h"
#include "sandbox/message.h"
#include "sandbox/privileges.h"

struct zygote_setup {
	const struct context *context;
	const char *project;
	int cgroups;
};

static void apply_limits(struct policy *policy, const struct served_settings *settings)
{
	policy->mode.value = (int)settings->mode;
	policy->limits.memory.value = settings->memory;
	policy->limits.cpus.value = settings->cpus;
	policy->limits.pids.value = settings->pids;
	if (!policy->limits.pids.origin.label)
		policy->limits.pids.origin.label = "pids";
	if (settings->network)
		return;
	struct grants *grants = &policy->grants;
	policy->network.value = NETWORK_NONE;
	grants->domains.len = grants->host_ports.len = grants->published.len = grants->ssh_hosts.len = 0;
}

/* Makes the server's policy that of the command line which would do the work. */
static action_function *choose_action(struct policy *policy, const struct worker_request *request, char **project)
{
	policy->name = streq(request->name, DEFAULT_NAME) ? NULL : (char *)request->name;
	policy->json = request->work == WORK_CHANGES;
	if (request->work == WORK_RUN) {
		policy->action = ACTION_RUN;
		apply_limits(policy, &request->settings);
		return cmd_run;
	}
	policy->projects = (struct strv){ project, 1 };
	policy->patch = request->work == WORK_PATCH;
	policy->force = request->work == WORK_DISCARD;
	policy->action = policy->json || policy->patch ? ACTION_CHECK_DIFF : ACTION_REMOVE;
	return policy->action == ACTION_REMOVE ? cmd_remove_served : cmd_check_diff;
}

/* A review is cut short by its time, or when nobody reads it. Any other work outlives a closed standard error. */
static void set_signals(const struct worker_request *request)
{
	sigset_t blocked;
	sigemptyset(&blocked);
	if (request->work == WORK_PATCH || request->work == WORK_CHANGES)
		alarm((unsigned)(request->settings.timeout / 1000 + 1));
	else
		sigaddset(&blocked, SIGPIPE);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_SETMASK, &blocked, NULL);
}

static _Noreturn void worker_main(const struct zygote_setup *setup, const struct worker_request *request, int reply,
				  int output)
{
	struct policy policy = *setup->context->policy;
	struct report report = { request->is_transient || request->work != WORK_RUN ? VERBOSITY_QUIET
										    : policy.verbosity };
	struct served_run served_run = { reply, request->has_cgroups ? setup->cgroups : -1, request->is_transient };
	struct context context = { &policy, setup->context->user, &report, &served_run, { stdout }, STATE_INIT };
	char *project =
		request->settings.mode == MODE_NONE ? mode_none_project(context.user) : xstrdup(setup->project);
	struct error err = { 0 };
	context.state.name = request->name;
	set_signals(request);
	if (request->settings.mode == MODE_NONE)
		serving_drop_project(&policy, setup->project);

	int code = output >= 0 && dup2(output, STDOUT_FILENO) < 0
			   ? fail_errno(&err, "cannot pass on the output")
			   : choose_action(&policy, request, &project)(&context, &err);
	context_free(&context);
	fflush(stdout);
	if (code < 0) {
		error_advise_default(&err);
		message_send_text(reply, (struct message){ .type = MESSAGE_FAILED }, err.text);
	} else {
		message_send(reply, (struct message){ .type = MESSAGE_EXITED, .value = code }, NULL, 0);
	}
	_exit(0);
}

static void retire_abandoned(const struct context *server)
{
	struct context context = { server->policy, server->user, server->report, .state = STATE_INIT };
	struct error err = { 0 };
	if (cmd_remove_abandoned(&context, &err) < 0)
		report_error(context.report, &err);
	context_free(&context);
}

/* Keeps the client's streams and the server's signals from the workers, and an ignored signal from their jobs. */
static int detach_from_server(int socket, int cgroups, struct error *err)
{
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	for (int number = 1; number < NSIG; number++)
		signal(number, number == SIGCHLD ? SIG_IGN : SIG_DFL);
	AUTO_FD int null = close_all_except((int[]){ socket, cgroups }, 2) < 0 ? -1 : open("/dev/null", O_RDWR);
	if (null < 0 || dup2(null, STDIN_FILENO) < 0 || dup2(null, STDOUT_FILENO) < 0 || setsid() < 0)
		return fail_errno(err, "cannot detach from the server");
	return privileges_leave_keyring(err);
}

static void serve_requests(const struct zygote_setup *setup, int socket, const struct error *setup_failure)
{
	struct worker_request request;
	int fds[PACKET_MAX_FDS];
	while (packet_receive(socket, &request, sizeof(request), fds) == sizeof(request)) {
		AUTO_FD int reply = fds[0];
		AUTO_FD int output = fds[1];
		AUTO(error) err = { 0 };
		pid_t pid = setup_failure->text ? -1 : fork();
		if (pid == 0) {
			close(socket);
			worker_main(setup, &request, reply, output);
		}
		if (pid < 0) {
			error_set_errno(&err, "the server cannot start a process");
			message_send_error(reply, setup_failure->text ? setup_failure : &err);
		}
	}
}

static _Noreturn void zygote_main(const struct zygote_setup *setup, int socket)
{
	struct error setup_failure = { 0 };
	if (detach_from_server(socket, setup->cgroups, &setup_failure) == 0 && fork() == 0) {
		close(socket);
		signal(SIGCHLD, SIG_DFL);
		retire_abandoned(setup->context);
		_exit(0);
	}
	serve_requests(setup, socket, &setup_failure);
	wait(NULL); /* With SIGCHLD ignored, that is for the last child. */
	signal(SIGCHLD, SIG_DFL);
	retire_abandoned(setup->context);
	_exit(0);
}

int zygote_start(struct zygote *zygote, const struct context *context, const char *project, int cgroups,
		 struct error *err)
{
	int pair[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return fail_errno(err, "cannot create a socket");
	AUTO_FD int theirs = pair[1];
	*zygote = (struct zygote){ fork(), pair[0] };
	if (zygote->pid == 0)
		zygote_main(&(struct zygote_setup){ context, project, cgroups }, theirs);
	return zygote->pid < 0 ? fail_errno(err, "cannot start a process") : 0;
}

int zygote_start_worker(const struct zygote *zygote, const struct worker_request *request, int output,
			struct error *err)
{
	int pair[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return fail(err, "the server cannot create a socket: %s; raise its ulimit -n", strerror(errno));
	AUTO_FD int ours = pair[0];
	AUTO_FD int theirs = pair[1];
	if (packet_send(zygote->socket, request, sizeof(*request), (int[]){ theirs, output }, output < 0 ? 1 : 2) <
	    0)
		return fail(err, "the server has lost the process that starts its sandboxes; start it again");
	return take_fd(&ours);
}

void zygote_free(struct zygote *zygote)
{
	close_fd(&zygote->socket);
	if (zygote->pid > 0)
		process_wait(zygote->pid);
	zygote->pid = 0;
}

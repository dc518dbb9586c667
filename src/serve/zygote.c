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

struct stock {
	const struct context *context;
	const char *project;
	int cgroups;
};

static void narrow(struct policy *policy, const struct terms *terms)
{
	policy->mode.value = (int)terms->mode;
	policy->limits.memory.value = terms->memory;
	policy->limits.cpus.value = terms->cpus;
	policy->limits.pids.value = terms->pids;
	if (!policy->limits.pids.origin.label)
		policy->limits.pids.origin.label = "pids";
	if (terms->network)
		return;
	struct grants *grants = &policy->grants;
	policy->network.value = NETWORK_NONE;
	grants->domains.len = grants->host_ports.len = grants->published.len = grants->ssh_hosts.len = 0;
}

/* Makes the server's policy that of the command line which would do the work. */
static action_function *translate(struct policy *policy, const struct order *order, char **project)
{
	policy->name = streq(order->name, DEFAULT_NAME) ? NULL : (char *)order->name;
	policy->json = order->work == WORK_CHANGES;
	if (order->work == WORK_RUN) {
		policy->action = ACTION_RUN;
		narrow(policy, &order->terms);
		return cmd_run;
	}
	policy->projects = (struct strv){ project, 1 };
	policy->patch = order->work == WORK_PATCH;
	policy->force = order->work == WORK_DISCARD;
	policy->action = policy->json || policy->patch ? ACTION_CHECK_DIFF : ACTION_REMOVE;
	return policy->action == ACTION_REMOVE ? cmd_remove_served : cmd_check_diff;
}

/* A review is cut short by its time, or when nobody reads it. Any other work outlives a closed standard error. */
static void set_signals(const struct order *order)
{
	sigset_t blocked;
	sigemptyset(&blocked);
	if (order->work == WORK_PATCH || order->work == WORK_CHANGES)
		alarm((unsigned)(order->terms.timeout / 1000 + 1));
	else
		sigaddset(&blocked, SIGPIPE);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_SETMASK, &blocked, NULL);
}

static _Noreturn void work(const struct stock *stock, const struct order *order, int reply, int output)
{
	struct policy policy = *stock->context->policy;
	struct report report = { order->is_transient || order->work != WORK_RUN ? VERBOSITY_QUIET
										: policy.verbosity };
	struct tenure tenure = { reply, order->has_cgroups ? stock->cgroups : -1, order->is_transient };
	struct context context = { &policy, stock->context->user, &report, &tenure, { stdout }, STATE_INIT };
	char *project =
		order->terms.mode == MODE_NONE ? mode_scratch_project(context.user) : xstrdup(stock->project);
	struct error err = { 0 };
	context.state.name = order->name;
	set_signals(order);
	if (order->terms.mode == MODE_NONE)
		serving_drop_project(&policy, stock->project);

	int code = output >= 0 && dup2(output, STDOUT_FILENO) < 0
			   ? fail_errno(&err, "cannot pass on the output")
			   : translate(&policy, order, &project)(&context, &err);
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

/* Must: keep nothing of the client's, hear no signal that is meant for the server, and pass on none as ignored. */
static int set_apart(int socket, int cgroups, struct error *err)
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

static void take_orders(const struct stock *stock, int socket, const struct error *unfit)
{
	struct order order;
	int fds[PACKET_MAX_FDS];
	while (packet_receive(socket, &order, sizeof(order), fds) == sizeof(order)) {
		AUTO_FD int reply = fds[0];
		AUTO_FD int output = fds[1];
		AUTO(error) err = { 0 };
		pid_t pid = unfit->text ? -1 : fork();
		if (pid == 0) {
			close(socket);
			work(stock, &order, reply, output);
		}
		if (pid < 0) {
			error_set_errno(&err, "the server cannot start a process");
			message_send_error(reply, unfit->text ? unfit : &err);
		}
	}
}

static _Noreturn void live(const struct stock *stock, int socket)
{
	struct error unfit = { 0 };
	if (set_apart(socket, stock->cgroups, &unfit) == 0 && fork() == 0) {
		close(socket);
		signal(SIGCHLD, SIG_DFL);
		retire_abandoned(stock->context);
		_exit(0);
	}
	take_orders(stock, socket, &unfit);
	wait(NULL); /* With SIGCHLD ignored, that is for the last child. */
	signal(SIGCHLD, SIG_DFL);
	retire_abandoned(stock->context);
	_exit(0);
}

int zygote_start(struct zygote *nursery, const struct context *context, const char *project, int cgroups,
		 struct error *err)
{
	int pair[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return fail_errno(err, "cannot create a socket");
	AUTO_FD int theirs = pair[1];
	*nursery = (struct zygote){ fork(), pair[0] };
	if (nursery->pid == 0)
		live(&(struct stock){ context, project, cgroups }, theirs);
	return nursery->pid < 0 ? fail_errno(err, "cannot start a process") : 0;
}

int zygote_order(const struct zygote *nursery, const struct order *order, int output, struct error *err)
{
	int pair[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return fail(err, "the server cannot create a socket: %s; raise its ulimit -n", strerror(errno));
	AUTO_FD int ours = pair[0];
	AUTO_FD int theirs = pair[1];
	if (packet_send(nursery->socket, order, sizeof(*order), (int[]){ theirs, output }, output < 0 ? 1 : 2) < 0)
		return fail(err, "the server has lost the process that starts its sandboxes; start it again");
	return take_fd(&ours);
}

void zygote_free(struct zygote *nursery)
{
	close_fd(&nursery->socket);
	if (nursery->pid > 0)
		process_wait(nursery->pid);
	nursery->pid = 0;
}

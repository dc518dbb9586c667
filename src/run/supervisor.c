#include "run/supervisor.h"

#include <errno.h>
#include <sched.h>

#include "base/text.h"
#include "base/words.h"
#include "run/attach.h"
#include "run/command.h"
#include "run/control.h"
#include "run/disk_reserve.h"
#include "run/grants/change.h"
#include "run/mounts.h"
#include "run/watch/catch_up.h"
#include "run/watch/checkpoint_timer.h"
#include "run/watch/project_move.h"
#include "run/watch/watch.h"
#include "state/history.h"

struct supervisor {
	const struct supervision *run;
	struct report *report;
	struct loop loop;
	struct instance instance;
	struct run_command command;
	struct control control;
	struct run_grants grants;
	struct watch watch;
	struct catch_up catch_up;
	struct checkpoint_timer checkpoints;
	struct disk_reserve reserve;
	struct project_move project_move;
};

static int on_attach(void *data, int client, struct error *err)
{
	struct supervisor *self = data;
	if (attach_send_reply(client, self->run->plan) < 0 ||
	    message_send(self->instance.socket, (struct message){ .type = MESSAGE_ATTACH }, &client, 1) < 0)
		return fail_errno(err, "cannot reach the sandbox");
	return 0;
}

static int on_abort(void *data, int client, struct error *err)
{
	struct supervisor *self = data;
	job_control_abort(&self->command.job_control);
	if (self->run->server >= 0)
		loop_end(&self->loop, 0);
	control_reply(client, NULL, 0);
	return 0;
}

static int on_kill_all(void *data, int client, struct error *err)
{
	struct supervisor *self = data;
	if (self->run->server < 0)
		return fail(err, "this run is not a server's; use --abort to end it");
	message_send(self->instance.socket, (struct message){ .type = MESSAGE_KILL_ALL }, NULL, 0);
	control_reply(client, NULL, 0);
	return 0;
}

/* Should the action be killed, catching up finishes it. */
static int on_mounts(void *data, int client, struct error *err)
{
	struct supervisor *self = data;
	catch_up_request(&self->catch_up);
	return mounts_send(client, &self->instance, self->run->sandboxes, err);
}

static int on_review(void *data, int client, struct error *err)
{
	const struct supervisor *self = data;
	if (mounts_prepare(self->run->sandboxes, err) < 0)
		return -1;
	control_reply(client, NULL, 0);
	return 0;
}

/* Every grant and revocation passes here. */
static int change_grants(struct supervisor *self, bool is_grant, int client, struct error *err)
{
	if (run_grants_change(&self->grants, is_grant, &self->control.words, err) < 0)
		return -1;
	AUTO_FREE char *text = words_join(&self->control.words, " ");
	vec_each(project, self->run->sandboxes)
		history_add(&project->files.sandbox, is_grant ? "granted" : "revoked", text, NULL);
	control_reply(client, NULL, 0);
	return 0;
}

static int on_grant(void *data, int client, struct error *err)
{
	return change_grants(data, true, client, err);
}

static int on_revoke(void *data, int client, struct error *err)
{
	return change_grants(data, false, client, err);
}

static const struct request_handler request_handlers[REQUEST_TYPES] = {
	[REQUEST_ATTACH] = { on_attach, .works_suspended = true },
	[REQUEST_ABORT] = { on_abort },
	[REQUEST_KILL_ALL] = { on_kill_all },
	[REQUEST_GRANT] = { on_grant },
	[REQUEST_REVOKE] = { on_revoke },
	[REQUEST_MOUNTS] = { on_mounts, .works_suspended = true },
	[REQUEST_REVIEW] = { on_review, .works_suspended = true },
};

enum { READY_SECONDS = 30 };

static int fail_service(const char *program, int errors, const char *what, struct error *err)
{
	AUTO(buf) words = { 0 };
	if (lseek(errors, 0, SEEK_SET) == 0)
		read_all(errors, MESSAGE_TEXT_LIMIT, &words);
	AUTO_FREE char *text = buf_take(&words);
	for (char *end = text; (end = strchr(end, '\n'));)
		*end = ' ';
	return fail(err, "%s %s: %s; try it on the host", program, what,
		    *text ? text_trim(text) : "it gave no reason");
}

/*
 * Returns once it is ready. One that ends first, or takes too long, fails with its standard error. Services are
 * jobs 1 and up, in the plan's order.
 */
static int start_service(struct instance *instance, const struct plan *plan, const struct service *service,
			 struct error *err)
{
	const char *program = service->argv.items[0];
	int ends[2];
	AUTO_FD int errors = memory_file("", 0);
	if (errors < 0 || pipe2(ends, O_CLOEXEC) < 0)
		return fail_errno(err, "cannot start %s", program);
	AUTO_FD int output = ends[0];
	AUTO_FD int theirs = ends[1];

	struct message answer;
	struct launch launch = { &service->argv,
				 (uint32_t)(service - plan->services.items) + 1,
				 { -1, theirs, errors } };
	if (instance_spawn(instance, plan, &launch, &answer, err) < 0)
		return -1;
	if (answer.type == MESSAGE_NOT_STARTED)
		return fail(err, "cannot run %s in the sandbox: %s; show it with --mount-ro", program,
			    strerror(answer.value));
	close_fd(&theirs);

	char last = 0;
	while (last != '\n') {
		if (!fd_is_ready(output, READY_SECONDS * 1000))
			return fail_service(program, errors, "takes too long to start", err);
		if (read(output, &last, 1) != 1)
			return fail_service(program, errors, "did not start", err);
	}
	return 0;
}

static void on_service_message(const struct plan *plan, struct message message, struct helpers *helpers)
{
	if (message.type != MESSAGE_EXITED || message.job > plan->services.len)
		return;
	const struct service *service = &plan->services.items[message.job - 1];
	helpers_warn(helpers, "%s: %s has ended with status %d; start the run again to get it back",
		     service->origin.label, service->argv.items[0], message.value);
}

static void on_init_message(void *data, struct event event)
{
	struct supervisor *self = data;
	AUTO(envelope) envelope = ENVELOPE_INIT;
	int received = message_receive(event.fd, &envelope, event.loop->err);
	struct message message = envelope.message;
	if (received > 0 && message.job)
		on_service_message(self->run->plan, message, self->run->helpers);
	else if (received > 0 && message.type == MESSAGE_EXITED &&
		 instance_check(&self->instance, event.loop->err) < 0)
		loop_end(event.loop, -1);
	else
		run_command_on_message(&self->command, received, message, event.loop);
}

static void on_signal(void *data, struct event event)
{
	struct supervisor *self = data;
	int signal = job_control_on_signal(&self->command.job_control);
	bool asks_to_end = signal == SIGNAL_ABORT || signal == SIGTERM || signal == SIGINT || signal == SIGHUP;
	if (signal == SIGCHLD && instance_check(&self->instance, event.loop->err) < 0)
		loop_end(event.loop, -1);
	else if (asks_to_end && self->run->server >= 0) /* There is no command whose exit would end the run. */
		loop_end(event.loop, 0);
}

static void on_server_gone(void *data, struct event event)
{
	loop_end(event.loop, 0);
}

/* A line needs the terminal's own modes to end properly. */
static void on_watch_failure(void *data, struct event event)
{
	struct supervisor *self = data;
	terminal_give_back(&self->command.terminal);
	watch_report(&self->watch, self->report);
	job_control_claim_terminal(&self->command.job_control);
	loop_remove(event.loop, on_watch_failure, self);
}

static void collect_catch_up_warnings(struct supervisor *self)
{
	vec_each(line, &self->catch_up.warnings)
		if (self->report->verbosity > VERBOSITY_QUIET)
			helpers_warn(self->run->helpers, "%s", *line);
	strv_free(&self->catch_up.warnings);
}

static void collect_login_warnings(const struct supervision *run)
{
	vec_each(line, &run->logins->warnings)
		helpers_warn(run->helpers, "%s", *line);
}

/* A line would wreck the screen of a program that draws its own, so there it waits. */
static void show_warnings(void *data, struct event event)
{
	struct supervisor *self = data;
	struct helpers *helpers = self->run->helpers;
	struct terminal *terminal = &self->command.terminal;
	collect_login_warnings(self->run);
	if (!helpers->defer_warnings)
		collect_catch_up_warnings(self);
	if ((helpers->shown == helpers->warnings.len && !self->catch_up.warnings.len) || terminal->unshown.len ||
	    !terminal_is_line_mode(terminal))
		return;
	collect_catch_up_warnings(self);
	terminal_give_back(terminal);
	helpers_flush_warnings(helpers);
	job_control_claim_terminal(&self->command.job_control);
}

static int build_sandbox(struct supervisor *self, struct error *err)
{
	const struct supervision *run = self->run;
	if (instance_start(&self->instance, run->plan, run->overlays, err) < 0)
		return -1;
	self->reserve.init = self->instance.init;
	if (run->overlays->account)
		report_detail(self->report, "%s", run->overlays->account);
	if (helpers_connect(run->helpers, self->instance.socket, err) < 0)
		return -1;
	vec_each(service, &run->plan->services)
		if (start_service(&self->instance, run->plan, service, err) < 0)
			return fail_context(err, "%s", service->origin.label);
	return 0;
}

static int start_command(struct supervisor *self, struct error *err)
{
	self->run->helpers->defer_warnings = isatty(STDERR_FILENO);
	self->command.job_control.control = &self->control;
	return run_command_start(&self->command, self->run->timeout, &self->loop, err);
}

static int start_serving(struct supervisor *self, struct error *err)
{
	struct run_command *none = &self->command;
	none->terminal.keyboard = none->terminal.screen = -1;
	if (job_control_start(&none->job_control, &none->terminal, self->instance.socket, err) < 0 ||
	    instance_await_ready(&self->instance, err) < 0)
		return -1;
	message_send(self->run->server, (struct message){ .type = MESSAGE_READY, .value = getpid() }, NULL, 0);
	loop_add(&self->loop, (struct handler){ on_server_gone, self, &self->run->server });
	return 0;
}

static void keep_for_suspension(struct supervisor *self)
{
	vec_push(&self->control.kept, self->catch_up.heard);
	vec_each(live, &self->instance.overlays)
		vec_push(&self->control.kept, live->root);
	vec_each(project, self->run->sandboxes) {
		vec_push(&self->control.kept, project->start_index);
		vec_push(&self->control.kept, project->files.sandbox.dir);
		vec_push(&self->control.kept, project_git_layer(project)->workspace.upper);
	}
}

static int run_loop(struct supervisor *self)
{
	struct loop *loop = &self->loop;
	disk_reserve_register(&self->reserve, loop);
	catch_up_register(&self->catch_up, loop);
	checkpoint_timer_register(&self->checkpoints, loop);
	watch_register(&self->watch, &self->instance, &self->catch_up, loop);
	loop_add(loop, (struct handler){ on_watch_failure, self, &self->watch.failed });
	logins_register(self->run->logins, loop);
	project_move_register(&self->project_move, loop);
	helpers_register(self->run->helpers, loop);
	loop_add(loop, (struct handler){ show_warnings, self });
	keep_for_suspension(self);
	control_register(&self->control, loop);
	loop_add(loop, (struct handler){ on_signal, self, &self->command.job_control.signals });
	loop_add(loop, (struct handler){ on_init_message, self, &self->instance.socket });
	return loop_run(loop);
}

/* The sandbox ends before the command's output is waited for, since its end is what closes the streams. */
static void tear_down(struct supervisor *self)
{
	const struct supervision *run = self->run;
	control_free(&self->control);
	catch_up_stop(&self->catch_up);
	collect_catch_up_warnings(self);
	checkpoint_timer_stop(&self->checkpoints);
	disk_reserve_stop(&self->reserve);
	helpers_stop(run->helpers);
	watch_stop(&self->watch, &self->instance);
	instance_free(&self->instance);
	logins_merge(run->logins);
	run_command_finish(&self->command, self->reserve.is_exhausted);
	collect_login_warnings(run);
	project_move_check(&self->project_move);
	helpers_finish(run->helpers);
	run_grants_free(&self->grants);
	loop_free(&self->loop);
}

/* A thread counts for a moment after it has been joined, and a process with two cannot enter a user namespace. */
static void wait_until_single_threaded(void)
{
	enum { TRIES = 1000, MICROSECONDS = 100 };
	for (int i = 0; i < TRIES && unshare(CLONE_THREAD) < 0 && errno == EINVAL; i++)
		usleep(MICROSECONDS);
}

int supervise(const struct supervision *run, struct run_outcome *outcome, struct report *report, struct error *err)
{
	struct supervisor self = {
		.run = run,
		.report = report,
		.loop = { err },
		.instance = *run->early,
		.command = run_command_prepare(&self.instance, run->plan, run->log),
		.control = { request_handlers, &self, run->control_socket, &self.instance.socket },
		.grants = { run, &self.instance, &self.loop },
		.watch = watch_prepare(),
		.catch_up = { { run->state, run->sandboxes, run->owner, &self.instance, .fd = -1 }, -1 },
		.reserve = { run->session, run->plan, run->overlays, .stopping = -1 },
		.project_move = project_move_open(run->projects, run->helpers),
	};
	*run->early = (struct instance)INSTANCE_INIT;
	self.checkpoints = (struct checkpoint_timer){ self.catch_up.child, -1 };
	run->helpers->record = run->log;
	run->helpers->projects = run->sandboxes;
	disk_reserve_start(&self.reserve, run->disk_reserve);

	bool has_started = build_sandbox(&self, err) == 0 &&
			   (run->server >= 0 ? start_serving : start_command)(&self, err) == 0;
	int code = has_started ? run_loop(&self) : -1;
	tear_down(&self);
	if (self.reserve.is_exhausted) { /* That is why init has gone. */
		error_free(err);
		code = 128 + SIGKILL;
		outcome->aborted = true;
	}
	code = run_command_report(&self.command, code, outcome, report, err);
	disk_reserve_finish(&self.reserve, report);
	watch_report(&self.watch, report);
	watch_free(&self.watch);
	catch_up_free(&self.catch_up);
	project_move_free(&self.project_move);
	wait_until_single_threaded();
	return code;
}

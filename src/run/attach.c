#include "run/attach.h"

#include <sys/socket.h>

#include "run/command.h"
#include "run/control.h"

/* The reply's descriptors. Each is a file of strings, with NULs between them. */
enum { SETTINGS, ENVIRONMENT, SHELL, LAUNCHER, LISTS };

/* The settings are the directory, and then this word if it holds. */
#define MAY_COPY "may-copy"

int attach_send_reply(int client, const struct plan *plan)
{
	AUTO(strv) variables = { 0 };
	vec_each(variable, &plan->environment)
		strv_add(&variables, variable->text);
	AUTO(strv) settings = { 0 };
	strv_add_all(&settings, ARGV(plan->cwd, plan->may_copy ? MAY_COPY : NULL));
	AUTO(envelope)
	lists = { .fds = { [SETTINGS] = control_list_file(&settings),
			   [ENVIRONMENT] = control_list_file(&variables),
			   [SHELL] = control_list_file(&plan->shell),
			   [LAUNCHER] = control_list_file(&plan->launcher) } };
	return control_reply(client, lists.fds, LISTS);
}

static int read_reply(const int lists[LISTS], struct plan *plan, struct error *err)
{
	AUTO(strv) settings = { 0 };
	AUTO(strv) variables = { 0 };
	if (control_read_list(lists[SETTINGS], &settings) < 0 ||
	    control_read_list(lists[ENVIRONMENT], &variables) < 0 ||
	    control_read_list(lists[SHELL], &plan->shell) < 0 ||
	    control_read_list(lists[LAUNCHER], &plan->launcher) < 0 || !settings.len || !plan->shell.len)
		return fail_out_of_turn(1, err);
	plan->cwd = xstrdup(settings.items[0]);
	plan->may_copy = strv_has(&settings, MAY_COPY);
	vec_each(text, &variables)
		vec_push(&plan->environment, (struct variable){ xstrdup(*text), "the run" });
	return 0;
}

int attach_request(int connection, struct plan *plan, struct error *err)
{
	AUTO(envelope) reply = ENVELOPE_INIT;
	AUTO(envelope) ready = ENVELOPE_INIT;
	if (control_request(connection, REQUEST_ATTACH, &reply, err) < 0 ||
	    message_expect(connection, MESSAGE_READY, &ready, err) < 0)
		return -1;
	return plan ? read_reply(reply.fds, plan, err) : 0;
}

struct attached {
	struct run_command command;
	bool run_has_ended;
};

static void on_message(void *data, struct event event)
{
	struct attached *self = data;
	AUTO(envelope) envelope = ENVELOPE_INIT;
	int received = message_receive(event.fd, &envelope, event.loop->err);
	self->run_has_ended = !received;
	if (self->run_has_ended)
		loop_end(event.loop, 128 + SIGKILL);
	else
		run_command_on_message(&self->command, received, envelope.message, event.loop);
}

static void on_signal(void *data, struct event event)
{
	job_control_on_signal(data);
}

int attach_run(int connection, const struct plan *plan, struct run_log *log, int64_t timeout,
	       struct run_outcome *outcome, struct report *report, struct error *err)
{
	AUTO(loop) loop = { err };
	struct instance instance = { .socket = connection, .ready = true };
	struct attached self = { run_command_prepare(&instance, plan, log) };
	self.command.is_outlived = true;
	int code = run_command_start(&self.command, timeout, &loop, err);
	loop_add(&loop,
		 (struct handler){ on_signal, &self.command.job_control, &self.command.job_control.signals });
	loop_add(&loop, (struct handler){ on_message, &self, &connection });
	if (code == 0)
		code = loop_run(&loop);

	shutdown(connection, SHUT_RDWR); /* Hangs up on the job, if it still runs. */
	run_command_finish(&self.command, self.run_has_ended);
	if (self.run_has_ended)
		report_warning(report, "the run has ended, and all that was entered with it");
	return run_command_report(&self.command, code, outcome, report, err);
}

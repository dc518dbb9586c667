#include "cmd/enter.h"

#include <stdlib.h>
#include <string.h>

#include "base/path.h"
#include "base/sys/clock.h"
#include "plan/environment.h"
#include "run/attach.h"
#include "state/control_socket.h"
#include "state/lock.h"
#include "state/session.h"

/* For a run that is starting or ending, or a sync. */
enum { WAIT_MILLISECONDS = 10000, PAUSE_MICROSECONDS = 10000 };

int enter_connect(const struct sandbox *sandbox, struct report *report, struct error *err)
{
	int64_t deadline = clock_milliseconds() + WAIT_MILLISECONDS;
	for (pid_t holder; sandbox->dir >= 0 && (holder = sandbox_holder(sandbox)); usleep(PAUSE_MICROSECONDS)) {
		int connection = control_socket_connect(sandbox, 0);
		if (connection >= 0)
			return connection;
		if (!clock_timeout(deadline))
			return fail(err,
				    "pid %d holds %s, but runs nothing that can be entered; wait for it to end",
				    holder, sandbox->label);
	}
	report_note(report, "nothing is running in %s, so this starts a run", sandbox->label);
	return -1;
}

/* The run's environment, but for what describes this terminal and what was typed. */
static void adapt_environment(struct plan *plan, const struct policy *policy)
{
	for (const char *const *name = ARGV("TERM", "COLORTERM"); *name; name++) {
		const char *value = getenv(*name);
		if (value)
			plan_set_variable(plan, *name, value, "inherited");
	}
	if (plan_variable(plan, "PWD"))
		plan_set_variable(plan, "PWD", plan->cwd, "built-in");
	vec_each(rule, &policy->env)
		if (rule->verb == ENV_SET && rule->origin.rank == RANK_COMMAND_LINE)
			plan_obey_rule(plan, rule);
}

static void adapt(struct plan *plan, const struct context *context, const struct sandbox *sandbox)
{
	const struct strv *command = &context->policy->command;
	if (path_within(context->user->cwd, sandbox->project))
		replace_text(&plan->cwd, xstrdup(context->user->cwd));
	adapt_environment(plan, context->policy);
	strv_extend(&plan->argv, command->len ? &plan->launcher : &plan->shell);
	strv_extend(&plan->argv, command);
}

int enter_run(struct context *context, const struct sandbox *sandbox, int connection, struct error *err)
{
	const struct policy *policy = context->policy;
	if (policy->shaping_flag)
		return fail_usage(
			err,
			"%s is running, and keeps the options that it started with; drop --%s, or use --name for another sandbox",
			sandbox->label, policy->shaping_flag);
	AUTO(plan) plan = { 0 };
	AUTO(run_log) log = RUN_LOG_INIT;
	if (attach_request(connection, &plan, err) < 0)
		return -1;
	if (!policy->no_log && (session_prepare(sandbox->path, err) < 0 ||
				run_log_open(&log, sandbox->path, "enter", policy->log_limit, err) < 0))
		return -1;
	adapt(&plan, context, sandbox);
	return attach_run(connection, &plan, &log, policy->timeout, &context->outcome, context->report, err);
}

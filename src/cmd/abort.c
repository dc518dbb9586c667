/* --abort: has a run end its command, and waits until it has put its changes in order. */
#include <errno.h>
#include <sys/syscall.h>

#include "base/sys/fd.h"
#include "cmd/project/open.h"
#include "cmd/project/sandbox_status.h"
#include "cmd/ui/json.h"
#include "run/job_control.h"
#include "state/control_socket.h"
#include "state/lock.h"

/* Beyond the command's own time to end. */
enum { CLEANUP_MILLISECONDS = 30000 };

/* A process that has been killed shows no descriptors while its last thread ends. */
enum { DYING_MILLISECONDS = 1000 };

enum { REPLY_MILLISECONDS = 250 };

static int send_signal(int process, int signal)
{
	return (int)syscall(SYS_pidfd_send_signal, process, signal, NULL, 0);
}

/*
 * The request fails if the run is stopped, is starting or ending, is of an older release, or has no socket. The
 * signal reaches it in all those cases.
 */
static int request_abort(const struct sandbox *sandbox, int process, struct report *report)
{
	AUTO(envelope) reply = ENVELOPE_INIT;
	AUTO(error) refusal = { 0 };
	AUTO_FD int connection = control_socket_connect(sandbox, REPLY_MILLISECONDS);
	if (connection >= 0 && control_request(connection, REQUEST_ABORT, &reply, &refusal) == 0)
		return 0;
	report_detail(report, "the run has not taken the request to end, and gets a signal instead");
	return send_signal(process, SIGNAL_ABORT);
}

/* Returns 1 if there was a run. The check comes after the opening, so that no later process can have the number. */
static int stop(const struct sandbox *sandbox, bool dry_run, struct report *report, struct error *err)
{
	pid_t pid =
		sandbox->dir >= 0 && sandbox_status_of(sandbox) == SANDBOX_RUNNING ? sandbox_holder(sandbox) : 0;
	AUTO_FD int process = pid ? (int)syscall(SYS_pidfd_open, pid, 0) : -1;
	if (process < 0)
		return !pid || errno == ESRCH ? 0 : fail_errno(err, "cannot reach pid %d", pid);
	if (!sandbox_is_open_in(sandbox, pid)) {
		if (fd_is_ready(process, DYING_MILLISECONDS))
			return 0;
		return fail(
			err,
			"pid %d holds %s, but is no agentwrap that can be seen from here; stop it where it runs",
			pid, sandbox->label);
	}
	if (dry_run)
		return 1;
	if (request_abort(sandbox, process, report) < 0 && errno != ESRCH)
		return fail_errno(err, "cannot signal pid %d", pid);
	send_signal(process, SIGCONT);
	if (fd_is_ready(process, END_GRACE_MILLISECONDS + CLEANUP_MILLISECONDS))
		return 1;
	/* The next action recovers from this as from any crash. */
	if (send_signal(process, SIGKILL) < 0 || !fd_is_ready(process, CLEANUP_MILLISECONDS))
		return fail(err, "pid %d does not end; see what it waits for in /proc/%d/wchan", pid, pid);
	return 1;
}

int cmd_abort(struct context *context, struct error *err)
{
	AUTO(projects) projects = { 0 };
	bool dry_run = context->policy->dry_run;
	if (projects_look_up(context, &projects, NULL, err) < 0)
		return -1;

	json_auto_t *results = json_array();
	vec_each(project, &projects) {
		const struct sandbox *sandbox = &project->files.sandbox;
		int stopped = stop(sandbox, dry_run, context->report, err);
		if (stopped < 0)
			return -1;
		if (stopped)
			report_note(context->report, "%s the run in %s; its pending changes stay",
				    dry_run ? "would stop" : "stopped", sandbox->label);
		else
			report_note(context->report, "nothing is running in %s", sandbox->label);
		json_array_append_new(results, json_sandbox_result(sandbox, "stopped", stopped));
	}
	if (context->policy->json)
		json_print(&context->view, json_pack("{sO}", "projects", results));
	return 0;
}

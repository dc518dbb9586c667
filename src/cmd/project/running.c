#include "cmd/project/running.h"

#include <sys/param.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/sys/clock.h"
#include "base/sys/fd.h"
#include "base/text.h"
#include "run/control.h"
#include "run/mounts.h"
#include "state/control_socket.h"
#include "state/lock.h"
#include "state/running.h"
#include "state/snapshots.h"
#include "sync/checkpoint/automatic.h"
#include "sync/files/sync.h"
#include "sync/live/live.h"

enum { REPLY_MILLISECONDS = 10000 };

static bool is_running(const struct sandbox *sandbox)
{
	struct timespec start;
	return sandbox->dir >= 0 && sandbox_holder(sandbox) && running_since(sandbox, &start);
}

/* Returns 1 once it has the mounts, and 0 if the run is starting or ending. */
static int join_run(struct context *context, struct project *project, struct error *err)
{
	const struct sandbox *sandbox = &project->files.sandbox;
	if (live_lock(project, context->report, err) < 0)
		return -1;
	AUTO_FD int connection = control_socket_connect(sandbox, REPLY_MILLISECONDS);
	if (connection >= 0 && mounts_request(connection, project, err) == 0)
		return 1;

	close_fd(&project->live.lock);
	project_each_layer(layer, project)
		close_fd(&layer->mount);
	if (connection >= 0 && replace_fd(&connection, control_socket_connect(sandbox, REPLY_MILLISECONDS)) >= 0)
		return fail_context(err, "%s is running", sandbox->label);
	error_free(err);
	return 0;
}

int running_lock(struct context *context, struct project *project, struct error *err)
{
	enum { PAUSE_MICROSECONDS = 10000 };
	int64_t deadline = clock_milliseconds() + REPLY_MILLISECONDS;
	while (action_of(context->policy)->works_live && is_running(&project->files.sandbox) &&
	       clock_timeout(deadline)) {
		int joined = join_run(context, project, err);
		if (joined)
			return MIN(joined, 0);
		usleep(PAUSE_MICROSECONDS);
	}
	if (project_lock(project, false, err) == 0)
		return 0;
	return err->code ? -1
			 : fail_context(err, "a %s needs the sandbox to itself",
					context->policy->label ? "restore" : "sync");
}

/* A pattern could name any ignored file, and a discard takes them with the rest. */
static struct ignored_choice ignored_files_of(const struct project *project)
{
	const struct policy *policy = project->policy;
	bool discards_all = policy->action == ACTION_SYNC_IN && !project->paths.len;
	return (struct ignored_choice){ policy->sync_only.len || discards_all, &project->paths };
}

int running_open_copy(struct context *context, struct project *project, struct error *err)
{
	const struct policy *policy = context->policy;
	struct ignored_choice choice = ignored_files_of(project);
	AUTO(changes) steps = { 0 };
	AUTO_FREE char *id = policy->reviewed ? text_lower(policy->reviewed) : NULL;
	project->live.is_asked_for = true;
	if (live_recover(project, err) < 0)
		return -1;
	AUTO_FREE char *restored =
		policy->action == ACTION_UNDO ? snapshots_undo_label(project->files.sandbox.dir) : NULL;
	if (restored || policy->action == ACTION_RESTORE) /* That makes its own copy. */
		return 0;
	automatic_checkpoint(project, NULL);
	if (policy->action == ACTION_UNDO && sync_list_undo(&project->files.workspace, &steps) > 0)
		choice.steps = &steps;
	return live_begin(project, choice, id, err);
}

void running_open_review(const struct context *context, struct project *project)
{
	AUTO(envelope) reply = ENVELOPE_INIT;
	AUTO(error) err = { 0 };
	const struct sandbox *sandbox = &project->files.sandbox;
	AUTO_FD int connection = is_running(sandbox) ? control_socket_connect(sandbox, REPLY_MILLISECONDS) : -1;
	if (connection >= 0 && (control_request(connection, REQUEST_REVIEW, &reply, &err) < 0 ||
				live_open_to_read(project, ignored_files_of(project), &err) < 0))
		report_detail(context->report, "this review has no checkpoint: %s", err.text);
}

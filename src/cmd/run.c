/* A run, from the plan to the summary; --enter joins one if it can. */
#include <errno.h>
#include <signal.h>
#include <string.h>

#include "base/path.h"
#include "base/sys/fd.h"
#include "cmd/enter.h"
#include "cmd/project/open.h"
#include "cmd/project/reset.h"
#include "cmd/restore.h"
#include "cmd/resume.h"
#include "cmd/run/after.h"
#include "cmd/run/engine.h"
#include "cmd/run/kept.h"
#include "cmd/run/mode.h"
#include "cmd/run/rootfs.h"
#include "cmd/run/withheld.h"
#include "cmd/ui/dry_run.h"
#include "cmd/ui/summary.h"
#include "grants/grant.h"
#include "run/agent/instructions.h"
#include "run/agent/launch.h"
#include "run/agent/sidecar.h"
#include "run/agent/state.h"
#include "run/agent/transcripts.h"
#include "run/cgroup.h"
#include "run/job_control.h"
#include "run/supervisor.h"
#include "sandbox/instance.h"
#include "state/control_socket.h"
#include "state/history.h"
#include "state/overlay_source.h"
#include "state/rootfs_record.h"
#include "state/running.h"
#include "state/served_mark.h"
#include "state/session.h"
#include "sync/checkpoint/automatic.h"
#include "sync/git/run_setup.h"
#include "sync/lifecycle.h"
#include "sync/live/live.h"

struct run {
	struct projects projects;
	struct strv paths;
	struct roots roots;
	struct facts facts;
	struct plan plan;
	struct run_cgroup cgroup;
	struct instance early;
	struct helpers helpers;
	struct overlays overlays;
	struct logins logins;
	char *session;
	struct strv places; /* of the projects, inside */
	char *empty_project;
	char *kept;
};

static void run_free(struct run *run)
{
	instance_free(&run->early);
	logins_free(&run->logins);
	overlays_free(&run->overlays);
	helpers_free(&run->helpers);
	run_cgroup_free(&run->cgroup);
	plan_free(&run->plan);
	facts_free(&run->facts);
	projects_free(&run->projects);
	roots_free(&run->roots);
	strv_free(&run->paths);
	strv_free(&run->places);
	free(run->empty_project);
	free(run->kept);
	free(run->session);
}

static int plan_agents(struct context *context, struct run *run, struct error *err)
{
	struct grant_context grants = { &run->plan, &run->facts, &context->policy->grants, context->report };
	agent_launch_plan(&grants);
	if (agent_state_plan(&grants, run->session, err) < 0)
		return -1;
	agent_instructions_plan(&grants);
	return sidecars_plan(&grants, run->session, err);
}

static int make_plan(struct context *context, struct run *run, struct error *err)
{
	run->session = session_path(&context->state, &run->paths, &run->projects.items->files.sandbox);
	/* What a served sandbox writes there is a layer over nothing, so that it has a patch and outlasts a run. */
	if (context->policy->mode.value == MODE_NONE)
		run->empty_project = path_join(run->projects.items->files.sandbox.path,
					       context->policy->serving.on ? "upper" : THROWAWAY);
	vec_each(path, &run->paths)
		strv_add(&run->places, path_within(*path, context->user->real_state) ? MODE_NONE_MOUNT : *path);
	run->facts = (struct facts){ context->user,
				     context->policy,
				     &run->places,
				     environ,
				     run->empty_project,
				     run->roots.own.dir ? &run->roots.own : NULL,
				     run->roots.of_sidecars.items };
	run->facts.session = run->session;
	run->facts.kept = run->kept = kept_gather(&run->projects, &run->facts);
	AUTO_FREE char *history = session_history_path(run->session);
	vec_each(line, &context->policy->warnings)
		report_warning(context->report, "%s", *line);
	if (written_read(&run->facts.written, context->user, err) < 0)
		return -1;
	git_plan_mounts(&run->projects, &run->facts, context->report);
	if (facts_gather(&run->facts, context->report, err) < 0 ||
	    grants_apply(&run->plan, &run->facts, context->report, err) < 0 || plan_agents(context, run, err) < 0 ||
	    plan_build(&run->plan, &run->facts, history, err) < 0)
		return -1;
	git_plan_variables(&run->projects, &run->plan);
	return 0;
}

static int show_plan(struct context *context, struct run *run, struct error *err)
{
	if (choose_engines(context, &run->projects, &run->plan, run->session, &run->overlays, err) < 0)
		return -1;
	engine_plan_polling(context->policy, &run->overlays, &run->plan);
	const char *engine = engine_names[run->projects.items->files.sandbox.engine];
	(context->policy->json ? render_plan_json : render_plan)(&context->view, &run->plan, engine);
	return 0;
}

/* A layer that cannot be normalized is no reason to refuse a run, which is how the user gets at it. */
static int normalize_all(struct context *context, struct run *run, bool before, struct error *err)
{
	vec_each(project, &run->projects) {
		if (!before)
			live_wait(project, context->report);
		if (project_open(project, &context->owner, context->report, err) < 0)
			return -1;
		if (lifecycle_normalize(project, err) == 0 && reset_if_due(context, project, err) == 0 &&
		    (!before || lifecycle_catch_up(project, err) == 0)) {
			if (before)
				summary_behind(context, project);
			continue;
		}
		if (!before || project_was_cut_short(project))
			return -1;
		report_error(context->report, err);
		error_free(err);
	}
	return 0;
}

/* Leaves the projects locked, and their layers as the run is to find them. */
static int take_projects(struct context *context, struct run *run, struct error *err)
{
	const struct policy *policy = context->policy;
	vec_each(project, &run->projects)
		if (project_lock(project, true, err) < 0)
			return -1;
	if (normalize_all(context, run, true, err) < 0)
		return -1;
	if (policy->hide.len || policy->dirty.value == DIRTY_IGNORE)
		owner_override_modes(&context->owner);
	vec_each(project, &run->projects)
		if ((policy_starts_from_snapshot(policy) && restore_start_from(context, project, err) < 0) ||
		    lifecycle_check_run(project, err) < 0 ||
		    rootfs_record_write(&project->files.sandbox, &run->roots.record, err) < 0)
			return -1;
	return 0;
}

static int prepare_session(struct context *context, struct run *run, struct error *err)
{
	AUTO(strv) sandboxes = { 0 };
	vec_each(project, &run->projects)
		strv_add(&sandboxes, project->files.sandbox.path);
	if (session_prepare(run->session, err) < 0)
		return -1;
	session_write_members(run->session, &sandboxes);
	checked_files_save(&run->facts.checked_files, context->user);
	vec_each(overlay, &run->overlays)
		if (overlay->kernel_dir && step_is_overlay_mount(overlay->step))
			overlay_source_follow(overlay->dir, overlay->step->source, overlay->step->dest);
	if (agent_state_prepare(&run->facts, &run->plan, run->session, context->report, err) < 0)
		return -1;
	return logins_open(&run->logins, &run->facts, run->session, err);
}

static int record_written(const struct facts *facts, struct error *err)
{
	if (facts->policy->mode.value != MODE_WRITE || facts->policy->chat)
		return 0;
	AUTO(strv) dirs = { 0 };
	strv_extend(&dirs, facts->projects);
	strv_extend(&dirs, &facts->git_dirs);
	return written_add(facts->user, &dirs, &facts->configs.alternates, err);
}

static int prepare(struct context *context, struct run *run, struct error *err)
{
	if (take_projects(context, run, err) < 0 || record_written(&run->facts, err) < 0 ||
	    choose_engines(context, &run->projects, &run->plan, run->session, &run->overlays, err) < 0)
		return -1;
	engine_plan_polling(context->policy, &run->overlays, &run->plan);
	return prepare_session(context, run, err);
}

static void take_checkpoints(const struct run *run)
{
	vec_each(project, &run->projects)
		if (project->policy->mode.value == MODE_REVIEW)
			automatic_checkpoint(project, NULL);
}

static void record_end(const struct run *run, int code)
{
	int status = code < 0 ? EXIT_OWN_FAILURE : code;
	AUTO_FREE char *text = xasprintf("with status %d", status);
	AUTO_FREE char *detail = xasprintf("status=%d", status);
	vec_each(project, &run->projects)
		history_add(&project->files.sandbox, "ended", text, ARGV(detail));
}

/* From here on, the layers have to be normalized however the run ends. */
static int begin_projects(struct context *context, struct run *run, struct error *err)
{
	const struct strv *command = &context->policy->command;
	const struct strv shell = { (char *[]){ context->served ? "(served)" : "bash" }, 1 };
	if (!context->policy->chat && !(context->served && context->served->is_transient))
		state_write_projects(&context->state, RECORD_LAST_RUN, &run->paths);
	if (!context->served && resume_record(context, &run->projects, &run->paths, err) < 0)
		return -1;
	vec_each(project, &run->projects) {
		if (!context->served)
			served_mark_remove(&project->files.sandbox);
		state_forget_review(&context->state, project->files.sandbox.project);
		running_write_command(&project->files.sandbox, command->len ? command : &shell);
		/* The arguments could hold a secret of any shape. */
		history_add(&project->files.sandbox, "started", *(command->len ? command : &shell)->items, NULL);
		project_each_shown_layer(layer, project)
			if (running_begin(&layer->sandbox, err) < 0)
				return -1;
		if (lifecycle_begin_run(project, &run->plan, err) < 0 || mode_prepare(context, project, err) < 0 ||
		    lifecycle_redact(project, err) < 0)
			return -1;
		project_drop_cache(project);
	}
	return run->kept ? kept_begin_run(context, &run->projects, &run->plan, &run->overlays, run->session, err)
			 : 0;
}

/* A file system without sockets costs --enter, and nothing else. */
static int open_control_socket(const struct projects *projects, struct report *report)
{
	const struct sandbox *first = &projects->items->files.sandbox;
	int control = control_socket_open(first);
	if (control < 0)
		report_detail(report, "this run cannot be entered: %s", strerror(errno));
	for (size_t i = 1; i < projects->len; i++)
		control_socket_share(first, &projects->items[i].files.sandbox);
	return control;
}

static int execute(struct context *context, struct run *run, struct error *err)
{
	const struct policy *policy = context->policy;
	AUTO(run_log) record = RUN_LOG_INIT;
	if (!policy->no_log && run_log_open(&record, run->session, "session", policy->log_limit, err) < 0)
		return -1;
	AUTO_FD int control = open_control_socket(&run->projects, context->report);
	if (control < 0 && context->served)
		return fail(err,
			    "the state directory cannot hold a socket; set AGENTWRAP_HOME to a local directory");
	agent_announce(&run->facts, &run->plan, context->report);
	withheld_report(&run->facts, &run->plan, &run->projects, context->report);
	transcripts_expect(&run->facts, run->session);
	time_t start = time(NULL);
	struct supervision parts = { .early = &run->early,
				     .plan = &run->plan,
				     .facts = &run->facts,
				     .helpers = &run->helpers,
				     .overlays = &run->overlays,
				     .logins = &run->logins,
				     .log = &record,
				     .projects = &run->paths,
				     .sandboxes = &run->projects,
				     .state = &context->state,
				     .owner = &context->owner,
				     .session = run->session,
				     .disk_reserve = policy->disk_reserve,
				     .control_socket = control,
				     .timeout = policy->timeout,
				     .server = context->served ? context->served->server : -1 };
	int code = supervise(&parts, &context->outcome, context->report, err);
	/* Where files fill the memory, the kernel may well pick init. */
	if (run_cgroup_report(&run->cgroup, &policy->limits, context->report) && code < 0) {
		report_detail(context->report, "%s", err->text);
		error_free(err);
		code = 128 + SIGKILL;
	}
	vec_each(project, &run->projects)
		control_socket_remove(&project->files.sandbox);
	vec_each(place, &run->places)
		roots_warn_of_files_under_mount(&run->roots, context, *place);
	transcripts_copy_out(&run->facts, run->session, start, context->report);
	return code;
}

static int start_run(struct context *context, struct run *run, struct error *err)
{
	const struct policy *policy = context->policy;
	const struct limits *limits = &policy->limits;
	if (!policy->dry_run && !limits->memory.value && !limits->cpus.value && !limits->pids.value)
		instance_start_early(&run->early);
	vec_each(project, &run->projects)
		if (policy_starts_from_snapshot(policy) && restore_check_source(context, project, err) < 0)
			return -1;
	/* The state comes before the plan, which has to mask it. */
	if ((!policy->dry_run && state_open(&context->state, context->user, true, err) < 0) ||
	    roots_open(&run->roots, context, &run->projects.items->files.sandbox, err) < 0 ||
	    make_plan(context, run, err) < 0)
		return -1;
	if (policy->dry_run)
		return show_plan(context, run, err);

	job_control_defer_abort();
	if (context->served) {
		run->cgroup.site.dir = dup_fd(context->served->cgroups);
		run->plan.has_left_keyring = true;
	}
	/* These two come first, since normalizing may take this process into a user namespace for good. */
	if (run_cgroup_set(&run->cgroup, limits, &run->plan, err) < 0 ||
	    helpers_start(&run->helpers, &run->plan, context->report, err) < 0 || prepare(context, run, err) < 0)
		return -1;
	take_checkpoints(run);
	int code = begin_projects(context, run, err) < 0 ? -1 : execute(context, run, err);

	AUTO(error) late = { 0 };
	bool is_normalized = normalize_all(context, run, false, &late) == 0;
	if (is_normalized)
		take_checkpoints(run);
	record_end(run, code);
	if (is_normalized && (code < 0 || after_run(context, &run->projects, &late) == 0)) {
		if (code >= 0 && code != EXIT_CANNOT_RUN && code != EXIT_NOT_FOUND)
			resume_advise(context, &run->paths);
		return code;
	}
	report_error(context->report, &late);
	return code == 0 && policy->after.value != AFTER_KEEP ? EXIT_OWN_FAILURE : code;
}

int cmd_run(struct context *context, struct error *err)
{
	AUTO(run)
	run = { .roots = ROOTS_INIT, .cgroup = RUN_CGROUP_INIT, .early = INSTANCE_INIT, .logins = LOGINS_INIT };
	if (projects_look_up(context, &run.projects, &run.paths, err) < 0 ||
	    mode_none_reserve_sandbox(context, run.projects.items, err) < 0)
		return -1;
	const struct sandbox *first = &run.projects.items->files.sandbox;
	AUTO_FD int connection = context->policy->enter ? enter_connect(first, context->report, err) : -1;
	if (connection >= 0)
		return enter_run(context, first, connection, err);
	return err->text ? -1 : start_run(context, &run, err);
}

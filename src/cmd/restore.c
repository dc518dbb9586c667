#include "cmd/restore.h"

#include <inttypes.h>

#include "base/sys/fd.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "base/words.h"
#include "cmd/project/open.h"
#include "cmd/project/rewind.h"
#include "cmd/ui/summary.h"
#include "state/restore_swap.h"
#include "state/sandbox_list.h"
#include "state/snapshots.h"
#include "sync/snapshot.h"

/* The sandbox or box that a snapshot is taken from. */
struct snapshot_source {
	struct sandbox sandbox;
	struct box box;
	int dir;       /* of one of those; borrowed */
	int snapshots; /* locked, which keeps the snapshot from being removed while it is read */
	int snapshot;
};

#define SNAPSHOT_SOURCE_INIT                       \
	{                                          \
		SANDBOX_INIT, BOX_INIT, -1, -1, -1 \
	}

static void snapshot_source_free(struct snapshot_source *source)
{
	sandbox_free(&source->sandbox);
	box_free(&source->box);
	close_fd(&source->snapshots);
	close_fd(&source->snapshot);
}

/* Opens the box of that name if the target is a box, and else that sandbox of the target's project. */
static int open_source(struct snapshot_source *source, const struct context *context, struct target target,
		       const char *name, struct error *err)
{
	int result = target.box ? box_open(&source->box, &context->state, name, 0, err)
				: sandbox_find_named(&source->sandbox, &context->state,
						     target.project->files.sandbox.project, name, err);
	source->dir = !target.box ? source->sandbox.dir : result < 0 ? -1 : source->box.dir;
	return result;
}

static void list_possible_sources(const struct context *context, struct target target, struct strv *names)
{
	AUTO(sandbox_list) sandboxes = { 0 };
	if (target.box)
		boxes_list(&context->state, names, NULL);
	else
		sandbox_list_load(&sandboxes, &context->state, target.project->files.sandbox.project);
	vec_each(entry, &sandboxes)
		strv_add(names, entry->name);
}

static int fail_no_snapshot(const struct policy *policy, struct target target, struct error *err)
{
	const char *wanted = policy->label_owner;
	if (!target.box)
		error_set(err, "%s has no snapshot %s%s%s", target.project->files.sandbox.project, policy->label,
			  wanted ? " in the sandbox " : "", wanted ? wanted : "");
	else if (wanted)
		error_set(err, "the box %s has no snapshot %s", wanted, policy->label);
	else
		error_set(err, "no box has a snapshot %s", policy->label);
	return fail_advice(err, "--list=snapshots shows them");
}

/* The one that has the policy's snapshot: the one named with it, the target itself, or the only other that does. */
static int find_source(struct snapshot_source *source, const struct context *context, struct target target,
		       struct error *err)
{
	const char *label = context->policy->label;
	const char *wanted = context->policy->label_owner;
	if (label_is_checkpoint(label))
		return fail_usage(err, "a box has snapshots, and no checkpoints such as %s", label);
	if (!wanted && snapshot_exists(target_dir(target), label))
		return open_source(source, context, target,
				   target.box ? target.box->name : target.project->files.sandbox.name, err);

	AUTO(strv) possible = { 0 };
	AUTO(strv) names = { 0 };
	list_possible_sources(context, target, &possible);
	vec_each(name, &possible) {
		AUTO(snapshot_source) other = SNAPSHOT_SOURCE_INIT;
		AUTO(error) unreadable = { 0 };
		open_source(&other, context, target, *name, &unreadable);
		if ((!wanted || streq(wanted, *name)) && snapshot_exists(other.dir, label))
			strv_add(&names, *name);
	}
	if (!names.len)
		return fail_no_snapshot(context->policy, target, err);
	AUTO_FREE char *all = words_join(&names, ", ");
	if (names.len > 1)
		return fail_usage(err, "the %s %s each have a snapshot %s; name one, as in %s:%s",
				  target.box ? "boxes" : "sandboxes", all, label, names.items[0], label);
	return open_source(source, context, target, names.items[0], err);
}

/* A label of "" stands for a sandbox without changes, and leaves the snapshot at -1. */
static int open_snapshot(struct snapshot_source *source, const char *label, struct error *err)
{
	source->snapshots = snapshots_open(source->dir);
	if (source->snapshots < 0 || (*label && (source->snapshot = dir_open(source->snapshots, label)) < 0))
		return fail_errno(err, "cannot open the snapshot %s of %s", label,
				  source->box.label ? source->box.label : source->sandbox.label);
	if (source->box.label || !*label)
		return 0;
	AUTO(sandbox) records = SANDBOX_INIT;
	records.dir = dup_fd(source->snapshot);
	records.path = xasprintf("%s/" SNAPSHOTS "/%s", source->sandbox.path, label);
	return sandbox_read_records(&records, err);
}

/* Finds the policy's snapshot, and unless this is a dry run puts a copy of it in the place of the target's files.
 */
static int restore(struct context *context, struct target target, bool undoable, struct error *err)
{
	AUTO(snapshot_source) source = SNAPSHOT_SOURCE_INIT;
	if (find_source(&source, context, target, err) < 0)
		return -1;
	if (context->policy->dry_run)
		return 0;
	if (open_snapshot(&source, context->policy->label, err) < 0)
		return -1;
	if (target.project)
		state_forget_review(&context->state, target.project->files.sandbox.project);
	return target.box ? box_restore(target.box, source.snapshot, &context->owner, context->report, err)
			  : snapshot_restore(target.project, source.snapshot, undoable, &context->owner, err);
}

/* The label that a restore would give to the target's present files, for the caller to free; NULL if it has none.
 */
static char *displaced_label(struct target target)
{
	bool has_files = target.box || restore_swap_would_displace(&target.project->files.sandbox);
	return has_files ? snapshots_next_label(target_dir(target), DISPLACED_PREFIX) : NULL;
}

int restore_check_source(const struct context *context, struct project *project, struct error *err)
{
	if (label_is_checkpoint(context->policy->label)) {
		AUTO(restoring) job = RESTORING_INIT;
		if (rewind_open_checkpoint(&job, context, project, true, err) < 0)
			return -1;
		if (action_of(context->policy)->runs_command && job.wanted.files.entries.len)
			strv_merge(&project->files.sandbox.hidden, &job.wanted.files.hidden);
		return 0;
	}
	AUTO(snapshot_source) source = SNAPSHOT_SOURCE_INIT;
	if (find_source(&source, context, (struct target){ project }, err) < 0)
		return -1;
	/* A run's plan is made before the restore, and has to know what will be hidden. */
	AUTO_FREE char *path = xasprintf(SNAPSHOTS "/%s", context->policy->label);
	AUTO_FD int snapshot = action_of(context->policy)->runs_command ? dir_open(source.dir, path) : -1;
	if (snapshot >= 0)
		sandbox_read_hidden(snapshot, &project->files.sandbox.hidden);
	return 0;
}

int restore_start_from(struct context *context, struct project *project, struct error *err)
{
	const struct sandbox *sandbox = &project->files.sandbox;
	if (restore_swap_would_displace(sandbox))
		return fail(
			err,
			"%s has %s, so --from cannot start it; drop --from to go on with them, or give a new --name",
			sandbox->label,
			sandbox_holds_work(sandbox) ? "pending changes" : "files beside the project");
	if (!label_is_checkpoint(context->policy->label))
		return restore(context, (struct target){ project }, false, err);
	AUTO(restoring) job = RESTORING_INIT;
	return rewind_open_checkpoint(&job, context, project, false, err) < 0
		       ? -1
		       : rewind_apply(&job, context, project, err);
}

int restore_create_box(const struct context *context, const struct box *box, struct error *err)
{
	AUTO(snapshot_source) source = SNAPSHOT_SOURCE_INIT;
	if (find_source(&source, context, (struct target){ .box = box }, err) < 0 ||
	    open_snapshot(&source, context->policy->label, err) < 0)
		return -1;
	return context->policy->dry_run ? 0 : box_create_from(box, source.snapshot, context->report, err);
}

/* The snapshot stays, since it may have work beside the project. */
static int undo_by_checkpoint(struct context *context, struct project *project, const char *label,
			      struct error *err)
{
	const struct sandbox *sandbox = &project->files.sandbox;
	bool dry_run = context->policy->dry_run;
	AUTO(snapshot_source) own = SNAPSHOT_SOURCE_INIT;
	AUTO(restoring) job = RESTORING_INIT;
	if (label_is_checkpoint(label)
		    ? restoring_open_undo(&job, project, err) < 0
		    : open_source(&own, context, (struct target){ project }, sandbox->name, err) < 0 ||
			      open_snapshot(&own, label, err) < 0 ||
			      rewind_open_snapshot(&job, context, project, sandbox, label, err) < 0)
		return -1;
	if (rewind_apply(&job, context, project, err) < 0)
		return -1;
	summary_record(project, "undid", "--restore");
	if (dry_run)
		report_note(context->report, "would undo the latest --restore of %s", sandbox->label);
	else
		report_note(context->report,
			    "undid the latest --restore of %s, keeping what was pending as @%" PRId64,
			    sandbox->label, job.displaced);
	return 1;
}

int restore_undo(struct context *context, struct project *project, struct error *err)
{
	const struct sandbox *sandbox = &project->files.sandbox;
	AUTO_FREE char *label = snapshots_undo_label(sandbox->dir);
	if (!label)
		return 0;
	if (*label && !label_is_checkpoint(label) && !snapshot_exists(sandbox->dir, label))
		return fail(
			err,
			"the restore of %s cannot be undone, since the snapshot %s was removed; --restore takes any other",
			sandbox->label, label);
	if (label_is_checkpoint(label) || project_is_mounted(project))
		return undo_by_checkpoint(context, project, label, err);
	bool dry_run = context->policy->dry_run;
	struct target target = { project };
	AUTO_FREE char *kept = displaced_label(target);
	AUTO(snapshot_source) own = SNAPSHOT_SOURCE_INIT;
	if (!dry_run)
		state_forget_review(&context->state, sandbox->project);
	if (!dry_run &&
	    (open_source(&own, context, target, sandbox->name, err) < 0 || open_snapshot(&own, label, err) < 0 ||
	     snapshot_restore(project, own.snapshot, false, &context->owner, err) < 0))
		return -1;
	if (own.snapshot >= 0)
		snapshot_remove(own.snapshots, label);
	summary_record(project, "undid", "--restore");
	report_note(context->report, "%s the latest --restore of %s%s%s", dry_run ? "would undo" : "undid",
		    sandbox->label, kept ? ", keeping what was pending as the snapshot " : "", kept ? kept : "");
	return 1;
}

int restore_undo_box(struct context *context, struct targets *targets, struct error *err)
{
	const struct box *box = &targets->box;
	AUTO_FREE char *label = snapshots_undo_label(box->dir);
	bool can_undo = label && snapshot_exists(box->dir, label);
	if (!can_undo)
		report_warning(context->report, "nothing to undo in %s; only its latest restore can be, and once",
			       box->label);
	else if (context->policy->dry_run)
		report_note(context->report, "would undo the restore of %s", box->label);
	else if (box_undo_restore(box, label, err) < 0)
		return -1;
	else
		report_note(context->report, "undid the restore of %s; what it held is now the snapshot %s",
			    box->label, label);
	targets_add_result(targets, *targets->items, "undone", can_undo, label);
	targets_print_results(targets, context);
	return can_undo ? 0 : EXIT_NOT_ALL_DONE;
}

static void report_restore(const struct context *context, struct target target, const char *displaced)
{
	const struct policy *policy = context->policy;
	const char *kept = target.box ? NULL : displaced;
	if (target.box && !policy->dry_run)
		report_note(context->report, "what the box held is now the snapshot %s; --undo goes back to that",
			    displaced);
	report_note(context->report, "%s %s to the snapshot %s%s%s%s",
		    policy->dry_run ? "would restore" : "restored", target_label(target), policy->label,
		    kept ? ", keeping what was pending as " : "", kept ? kept : "",
		    policy->dry_run || target.box ? "" : "; --undo reverses that");
}

/* For a checkpoint, and for a snapshot if only some paths are wanted or the sandbox is running. */
static int restore_by_checkpoint(struct context *context, struct targets *targets, struct project *project,
				 struct error *err)
{
	const struct policy *policy = context->policy;
	AUTO(snapshot_source) source = SNAPSHOT_SOURCE_INIT;
	AUTO(restoring) job = RESTORING_INIT;
	int64_t number = 0;
	job.is_undoable = true;
	if (label_is_checkpoint(policy->label)
		    ? (number = rewind_open_checkpoint(&job, context, project, policy->dry_run, err)) < 0
		    : !policy->dry_run && (find_source(&source, context, (struct target){ project }, err) < 0 ||
					   open_snapshot(&source, policy->label, err) < 0 ||
					   rewind_open_snapshot(&job, context, project, &source.sandbox,
								policy->label, err) < 0))
		return -1;
	if ((number || !policy->dry_run) && rewind_apply(&job, context, project, err) < 0)
		return -1;

	AUTO_FREE char *label = number ? xasprintf("@%" PRId64, number) : xstrdup(policy->label);
	AUTO_FREE char *displaced = job.displaced ? xasprintf("@%" PRId64, job.displaced) : NULL;
	AUTO_FREE char *paths = words_join(&project->paths, ", ");
	AUTO_FREE char *what = xasprintf("%s%s%s, keeping what was pending as @%" PRId64, paths,
					 *paths ? " to " : "", label, job.displaced);
	bool is_whole = !project->live.has_kept;
	summary_record(project, "restored", what);
	report_note(context->report, "%s %s%s%s%s to the %s %s%s%s%s",
		    policy->dry_run ? "would restore" : "restored", is_whole ? "" : "the rest of ", paths,
		    *paths ? " in " : "", project->files.sandbox.label, number ? "checkpoint" : "snapshot", label,
		    displaced ? ", keeping what was pending as " : "", displaced ? displaced : "",
		    displaced ? "; --undo reverses that" : "");
	if (job.syncs != SYNCS_NONE && !policy->dry_run)
		report_note(
			context->report,
			"the project keeps the files and commits that were applied since %s; --check-diff shows "
			"what a sync would now take back",
			label);
	json_t *result = targets_add_result(targets, (struct target){ project }, "restored", true, label);
	json_t *lacking = json_array();
	vec_each(path, &job.lacking)
		json_array_append_new(lacking, json_text(*path));
	json_object_set_new(result, "displaced", json_text(displaced));
	json_object_set_new(result, "lacking", lacking);
	return 0;
}

static int restore_by_swap(struct context *context, struct targets *targets, struct target target,
			   struct error *err)
{
	const char *label = context->policy->label;
	AUTO_FREE char *displaced = displaced_label(target);
	if (restore(context, target, true, err) < 0)
		return -1;
	report_restore(context, target, displaced);
	json_t *result = targets_add_result(targets, target, "restored", true, label);
	if (target.box)
		return 0;
	json_object_set_new(result, "displaced", json_text(displaced));
	summary_record(target.project, "restored", label);
	return 0;
}

static int restore_all(struct context *context, struct targets *targets, struct error *err)
{
	const char *label = context->policy->label;
	vec_each(project, &targets->projects) {
		if (restore_check_source(context, project, err) < 0)
			return -1;
		if (project->files.sandbox.dir < 0)
			return fail(err, "%s has no sandbox; start one with --from %s",
				    project->files.sandbox.label, label);
	}
	vec_each(target, targets) {
		struct project *project = target->project;
		bool can_swap = target->box ||
				!(label_is_checkpoint(label) || project->paths.len || project_is_mounted(project));
		if ((can_swap ? restore_by_swap(context, targets, *target, err)
			      : restore_by_checkpoint(context, targets, project, err)) < 0)
			return -1;
	}
	targets_print_results(targets, context);
	return 0;
}

int cmd_restore(struct context *context, struct error *err)
{
	AUTO(targets) targets = TARGETS_INIT;
	int code = targets_lock(&targets, context, err) < 0 ? -1 : restore_all(context, &targets, err);
	return projects_close(context, &targets.projects, code);
}

#include "cmd/restore.h"

#include "base/sys/fd.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "base/words.h"
#include "cmd/project/open.h"
#include "cmd/ui/json.h"
#include "state/list.h"
#include "state/restore.h"
#include "state/snapshots.h"
#include "sync/snapshot.h"

/* The sandbox that has the snapshot: the one named, the project's own, or the only other that does. */
static int find_source(const struct context *context, const struct sandbox *own, struct sandbox *source,
		       struct error *err)
{
	const char *label = context->policy->label;
	const char *wanted = context->policy->label_owner;
	if (!wanted && snapshot_exists(own->dir, label))
		return sandbox_find_named(source, &context->state, own->project, own->name, err);

	AUTO(sandbox_list) inventory = { 0 };
	AUTO(strv) names = { 0 };
	sandbox_list_take(&inventory, &context->state, own->project);
	vec_each(entry, &inventory) {
		AUTO(sandbox) other = SANDBOX_INIT;
		AUTO(error) unreadable = { 0 };
		sandbox_find_named(&other, &context->state, own->project, entry->name, &unreadable);
		if ((!wanted || streq(wanted, entry->name)) && snapshot_exists(other.dir, label))
			strv_add(&names, entry->name);
	}
	if (!names.len)
		return fail(err, "%s has no snapshot %s%s%s; --list=snapshots shows them", own->project, label,
			    wanted ? " in the sandbox " : "", wanted ? wanted : "");
	AUTO_FREE char *all = words_join(&names, ", ");
	if (names.len > 1)
		return fail_usage(err, "the sandboxes %s each have a snapshot %s; name one, as in %s:%s", all,
				  label, names.items[0], label);
	return sandbox_find_named(source, &context->state, own->project, names.items[0], err);
}

int restore_check_source(const struct context *context, struct project *project, struct error *err)
{
	AUTO(sandbox) source = SANDBOX_INIT;
	if (find_source(context, &project->files.sandbox, &source, err) < 0)
		return -1;
	/* A run's plan is made before the restore, and has to know what will be hidden. */
	AUTO_FREE char *path = xasprintf(SNAPSHOTS "/%s", context->policy->label);
	AUTO_FD int snapshot = action_of(context->policy)->runs_command ? dir_open(source.dir, path) : -1;
	if (snapshot >= 0)
		sandbox_read_hidden(snapshot, &project->files.sandbox.hidden);
	return 0;
}

/* The lock on the snapshots keeps this one from being removed while it is read. */
static int restore(struct context *context, struct project *project, const struct sandbox *source,
		   const char *label, struct error *err)
{
	enum action action = context->policy->action;
	AUTO_FD int snapshots = snapshots_open(source->dir);
	AUTO_FD int snapshot = snapshots < 0 || !*label ? -1 : dir_open(snapshots, label);
	if (snapshots < 0 || (*label && snapshot < 0))
		return fail_errno(err, "cannot open the snapshot %s of %s", label, source->label);
	AUTO(sandbox)
	records = { .dir = dup_fd(snapshot), .path = xasprintf("%s/" SNAPSHOTS "/%s", source->path, label) };
	if (snapshot >= 0 && sandbox_read_records(&records, err) < 0)
		return -1;
	if (snapshot_restore(project, snapshot, action == ACTION_RESTORE, &context->owner, err) < 0)
		return -1;
	if (action == ACTION_UNDO && *label)
		snapshot_remove(snapshots, label);
	return 0;
}

int restore_start_from(struct context *context, struct project *project, struct error *err)
{
	const struct sandbox *sandbox = &project->files.sandbox;
	AUTO(sandbox) source = SANDBOX_INIT;
	if (restore_swap_would_displace(sandbox))
		return fail(
			err,
			"%s has %s, so --from cannot start it; drop --from to go on with them, or give a new --name",
			sandbox->label,
			sandbox_holds_work(sandbox) ? "pending changes" : "files beside the project");
	return find_source(context, sandbox, &source, err) < 0
		       ? -1
		       : restore(context, project, &source, context->policy->label, err);
}

int restore_undo(struct context *context, struct project *project, struct error *err)
{
	const struct sandbox *sandbox = &project->files.sandbox;
	AUTO_FREE char *label = restore_swap_recall(sandbox);
	if (!label)
		return 0;
	if (*label && !snapshot_exists(sandbox->dir, label))
		return fail(
			err,
			"the restore of %s cannot be undone, since the snapshot %s was removed; --restore takes any other",
			sandbox->label, label);
	bool dry_run = context->policy->dry_run;
	AUTO_FREE char *kept =
		restore_swap_would_displace(sandbox) ? snapshots_next_label(sandbox->dir, DISPLACED_PREFIX) : NULL;
	if (!dry_run && restore(context, project, sandbox, label, err) < 0)
		return -1;
	report_note(context->report, "%s the latest --restore of %s%s%s", dry_run ? "would undo" : "undid",
		    sandbox->label, kept ? ", keeping what was pending as the snapshot " : "", kept ? kept : "");
	return 1;
}

static int restore_one(struct context *context, struct project *project, json_t *results, struct error *err)
{
	const struct policy *policy = context->policy;
	const struct sandbox *sandbox = &project->files.sandbox;
	AUTO(sandbox) source = SANDBOX_INIT;
	AUTO_FREE char *kept =
		restore_swap_would_displace(sandbox) ? snapshots_next_label(sandbox->dir, DISPLACED_PREFIX) : NULL;
	if (find_source(context, sandbox, &source, err) < 0 ||
	    (!policy->dry_run && restore(context, project, &source, policy->label, err) < 0))
		return -1;
	report_note(context->report, "%s %s to the snapshot %s%s%s%s",
		    policy->dry_run ? "would restore" : "restored", sandbox->label, policy->label,
		    kept ? ", keeping what was pending as " : "", kept ? kept : "",
		    policy->dry_run ? "" : "; --undo reverses that");
	json_t *result = json_sandbox_result(sandbox, "restored", true);
	json_object_set_new(result, "label", json_string(policy->label));
	json_object_set_new(result, "displaced", json_text(kept));
	return json_array_append_new(results, result);
}

int cmd_restore(struct context *context, struct error *err)
{
	AUTO(projects) projects = { 0 };
	json_auto_t *results = json_array();
	if (project_access_normalized(context, &projects, err) < 0)
		return -1;
	vec_each(project, &projects) {
		if (restore_check_source(context, project, err) < 0)
			return -1;
		if (project->files.sandbox.dir < 0)
			return fail(err, "%s has no sandbox; start one with --from %s",
				    project->files.sandbox.label, context->policy->label);
	}
	vec_each(project, &projects)
		if (restore_one(context, project, results, err) < 0)
			return -1;
	if (context->policy->json)
		json_print(&context->view, json_pack("{sO}", "projects", results));
	return 0;
}

#include "cmd/project/rewind.h"

#include "base/sys/file.h"
#include "base/text.h"
#include "state/kept.h"
#include "sync/checkpoint/numbered.h"
#include "sync/snapshot.h"

static int fail_store(const struct sandbox *sandbox, struct error *err)
{
	return fail_errno(err, "cannot use %s/" CHECKPOINTS, sandbox->path);
}

static bool has_checkpoints(const struct sandbox *sandbox)
{
	return sandbox->dir >= 0 && file_exists(sandbox->dir, CHECKPOINTS);
}

int64_t rewind_open_checkpoint(struct restoring *job, const struct context *context, const struct project *project,
			       bool only_check, struct error *err)
{
	const struct policy *policy = context->policy;
	const struct sandbox *own = &project->files.sandbox;
	const char *name = policy->label_owner                                        ? policy->label_owner
			   : action_of(policy)->runs_command && !has_checkpoints(own) ? DEFAULT_NAME
										      : own->name;
	AUTO(sandbox) source = SANDBOX_INIT;
	AUTO(store) store = STORE_INIT;
	if (sandbox_find_named(&source, &context->state, own->project, name, err) < 0)
		return -1;
	if (!has_checkpoints(&source))
		return fail(err, "%s has no checkpoint %s; --history shows them", source.label, policy->label);
	bool is_own = streq(name, own->name);
	struct store *from = is_own ? &job->store : &store;
	if (store_open(from, source.dir) < 0)
		return fail_store(&source, err);
	int64_t number = numbered_find(from, policy->label, source.label, &job->wanted, err);
	AUTO_FD int host = dir_open(AT_FDCWD, own->project);
	struct workspace workspace = { &source, &context->owner, context->report, host, -1 };
	if (number > 0 && (!only_check || policy->dry_run))
		job->syncs = before_syncs(&workspace, from, number, &job->wanted.files);
	if (number < 0 || is_own || only_check)
		return number;

	/* Holding two locks could deadlock, so the other sandbox may thin it out meanwhile. */
	store_unlock(from);
	if (store_open(&job->store, own->dir) < 0 || store_link_files(&job->store, from, &job->wanted) < 0)
		return fail_store(own, err);
	return store_has_files(&job->store, &job->wanted)
		       ? number
		       : fail(err, "the checkpoint %s of %s has just been thinned out", policy->label,
			      source.label);
}

int rewind_open_snapshot(struct restoring *job, struct context *context, const struct project *project,
			 const struct sandbox *source, const char *label, struct error *err)
{
	const struct sandbox *own = &project->files.sandbox;
	struct state named = context->state;
	named.name = source->name;
	job->with_ignored = true;
	if (store_open(&job->store, own->dir) < 0)
		return fail_store(own, err);
	if (!*label)
		return 0;

	AUTO(projects) one = { xcalloc(1, sizeof(struct project)), 1 };
	if (project_find(one.items, &named, context->policy, own->project, err) < 0 ||
	    snapshot_open(one.items, label, &context->owner, context->report, err) < 0)
		return -1;
	if (!project->paths.len && (kept_holds_work(one.items->files.sandbox.dir) || kept_holds_work(own->dir)))
		report_warning(context->report, "the work beside the project stays as it is while %s runs",
			       own->label);
	return checkpoint_take(one.items, &job->store, (struct ignored_choice){ .all = true }, &job->wanted, err);
}

static bool has_within(const struct manifest *manifest, const char *path)
{
	vec_each(entry, &manifest->entries)
		if (path_within(entry->path, path))
			return true;
	return false;
}

static int check_paths(const struct restoring *job, const struct project *project, struct error *err)
{
	const struct workspace *workspace = &project->files.workspace;
	vec_each(path, &project->paths)
		if (!has_within(&job->wanted.files, *path) && !file_exists(workspace->project, *path) &&
		    layer_covers(workspace->sandbox->engine, workspace->upper, *path) <= 0)
			return fail(err, "neither %s, its sandbox nor %s has %s; check the path",
				    workspace->sandbox->label, project->policy->label, *path);
	return 0;
}

int rewind_apply(struct restoring *job, struct context *context, struct project *project, struct error *err)
{
	strv_extend(&job->paths, &project->paths);
	if (check_paths(job, project, err) < 0)
		return -1;
	if (context->policy->dry_run)
		return 0;
	state_forget_review(&context->state, project->files.sandbox.project);
	return restoring_apply(job, project, &context->owner, err);
}

#include "cmd/project/against.h"

#include <errno.h>
#include <sys/file.h>

#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "cmd/project/open.h"
#include "state/snapshots.h"
#include "sync/against.h"
#include "sync/live/live.h"
#include "sync/snapshot.h"

static int fail_no_sandbox(const struct project *project, const char *name, struct error *err)
{
	const struct sandbox *own = &project->files.sandbox;
	error_set(err, "%s has no sandbox named %s", own->project, name);
	if (snapshot_exists(own->dir, name))
		return fail_advice(err, "for the snapshot, write --against %s:%s", own->name, name);
	return fail_advice(err, "--list shows those that there are");
}

static int open_snapshot(struct against *against, struct context *context, struct project *other, struct error *err)
{
	const struct policy *policy = context->policy;
	struct sandbox *sandbox = &other->files.sandbox;
	if (label_is_checkpoint(policy->against_label)) {
		owner_override_modes(&context->owner);
		return live_open_checkpoint(other, policy->against_label, err);
	}
	int snapshots = dir_open_locked(sandbox->dir, SNAPSHOTS, LOCK_SH);
	vec_push(&against->locks, snapshots);
	if (snapshots < 0 && errno != ENOENT)
		return fail_errno(err, "cannot open %s/" SNAPSHOTS, sandbox->path);
	if (!snapshot_exists(sandbox->dir, policy->against_label))
		return fail(err, "%s has no snapshot %s in the sandbox %s; --list=snapshots shows them",
			    sandbox->project, policy->against_label, policy->against);

	return snapshot_open(other, policy->against_label, &context->owner, context->report, err);
}

/* The same command line chooses the same projects, unless it names none and the latest run decided. */
static int open_others(struct against *against, struct context *context, const struct projects *projects,
		       struct error *err)
{
	const struct policy *asked = context->policy;
	const char *own_name = context->state.name;
	char *name = *asked->against ? asked->against : projects->items->files.sandbox.name;
	AUTO(strv) paths = { 0 };
	vec_each(project, projects) {
		AUTO(sandbox) other = SANDBOX_INIT;
		if (sandbox_find_named(&other, &context->state, project->files.sandbox.project, name, err) < 0)
			return -1;
		if (other.dir < 0)
			return fail_no_sandbox(project, name, err);
		strv_add(&paths, other.project);
	}

	struct policy policy = *asked;
	policy.name = name;
	policy.projects = asked->projects.len ? asked->projects : paths;
	context->policy = &policy;
	context->state.name = name;
	int result = projects_open_to_read(context, &against->others, NULL, err);
	context->policy = asked;
	context->state.name = own_name;
	vec_each(other, &against->others)
		other->policy = asked;
	return result;
}

/* A named path may be in either sandbox alone, so it can be checked only now. */
static int check_paths(const struct project *project, const struct project *other, struct error *err)
{
	vec_each(path, &project->paths)
		if (!file_exists(project->files.workspace.project, *path) &&
		    !changes_have_within(&project->files.changes, *path) &&
		    !changes_have_within(&other->files.changes, *path))
			return fail(err, "neither %s nor the two sandboxes have %s; check the path",
				    project->files.sandbox.project, *path);
	return 0;
}

int against_compare(struct against *against, struct context *context, struct projects *projects, struct error *err)
{
	if (open_others(against, context, projects, err) < 0)
		return -1;
	if (against->others.len != projects->len)
		return fail(err, "the sandbox %s is not of the same projects; name them", context->policy->against);
	for (size_t i = 0; i < projects->len; i++) {
		struct project *other = &against->others.items[i];
		if ((context->policy->against_label && open_snapshot(against, context, other, err) < 0) ||
		    review_against(&projects->items[i], other, err) < 0 ||
		    check_paths(&projects->items[i], other, err) < 0)
			return -1;
	}
	return 0;
}

void against_free(struct against *against)
{
	projects_free(&against->others);
	vec_free(&against->locks, close_fd);
}

/* --remove-snapshot, which also takes the number of a checkpoint. */
#include <inttypes.h>

#include "base/sys/file.h"
#include "cmd/project/targets.h"
#include "state/snapshots.h"
#include "sync/checkpoint/numbered.h"
#include "sync/snapshot.h"

static int check_exists(struct target target, const char *label, struct error *err)
{
	if (!label_is_checkpoint(label))
		return snapshot_exists(target_dir(target), label)
			       ? 0
			       : fail(err, "%s has no snapshot %s; --list=snapshots shows them",
				      target_label(target), label);
	AUTO_FREE char *path = xasprintf(CHECKPOINTS "/%" PRId64, moment_parse(label).number);
	return file_exists(target_dir(target), path)
		       ? 0
		       : fail(err, "%s has no checkpoint %s; --history shows them", target_label(target), label);
}

static int remove_one(int dir, int snapshots, const char *label)
{
	if (!label_is_checkpoint(label))
		return snapshot_remove(snapshots, label);
	AUTO(store) store = STORE_INIT;
	if (store_open(&store, dir) < 0)
		return -1;
	numbered_remove(&store, moment_parse(label).number);
	return 0;
}

int cmd_remove_snapshot(struct context *context, struct error *err)
{
	const char *label = context->policy->label;
	const char *kind = label_is_checkpoint(label) ? "checkpoint" : "snapshot";
	bool dry_run = context->policy->dry_run;
	AUTO(targets) targets = TARGETS_INIT;
	owner_override_modes(&context->owner);
	if (targets_find(&targets, context, false, err) < 0)
		return -1;
	vec_each(target, &targets)
		if (check_exists(*target, label, err) < 0)
			return -1;
	vec_each(target, &targets) {
		AUTO_FD int snapshots = dry_run ? -1 : snapshots_open(target_dir(*target));
		if (!dry_run && (snapshots < 0 || remove_one(target_dir(*target), snapshots, label) < 0))
			return fail_errno(err, "cannot remove the %s %s of %s", kind, label, target_label(*target));
		if (!dry_run)
			snapshot_release_files(context->policy, target_dir(*target));
		report_note(context->report, "%s the %s %s of %s", dry_run ? "would remove" : "removed", kind,
			    label, target_label(*target));
		targets_add_result(&targets, *target, "removed", true, label);
	}
	targets_print_results(&targets, context);
	return 0;
}

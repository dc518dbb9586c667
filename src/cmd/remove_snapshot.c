/* --remove-snapshot. */
#include "base/sys/fd.h"
#include "cmd/project/targets.h"
#include "state/snapshots.h"
#include "sync/snapshot.h"

int cmd_remove_snapshot(struct context *context, struct error *err)
{
	const char *label = context->policy->label;
	bool dry_run = context->policy->dry_run;
	AUTO(targets) targets = TARGETS_INIT;
	owner_override_modes(&context->owner);
	if (targets_find(&targets, context, false, err) < 0)
		return -1;
	vec_each(target, &targets)
		if (!snapshot_exists(target_dir(*target), label))
			return fail(err, "%s has no snapshot %s; --list=snapshots shows them",
				    target_label(*target), label);
	vec_each(target, &targets) {
		AUTO_FD int snapshots = dry_run ? -1 : snapshots_open(target_dir(*target));
		if (!dry_run && (snapshots < 0 || snapshot_remove(snapshots, label) < 0))
			return fail_errno(err, "cannot remove the snapshot %s of %s", label, target_label(*target));
		if (!dry_run)
			snapshot_release_files(context->policy, target_dir(*target));
		report_note(context->report, "%s the snapshot %s of %s", dry_run ? "would remove" : "removed",
			    label, target_label(*target));
		targets_add_result(&targets, *target, "removed", true, label);
	}
	targets_print_results(&targets, context);
	return 0;
}

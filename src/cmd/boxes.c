#include "cmd/boxes.h"

#include <errno.h>
#include <stdio.h>
#include <sys/file.h>

#include "base/sys/fd.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "base/words.h"
#include "cmd/ui/json.h"
#include "state/restore.h"
#include "state/snapshots.h"
#include "sync/files/copy.h"

#define RESTORED "restored"

int boxes_open_snapshot(const struct context *context, const struct box *own, int *lock, struct error *err)
{
	const char *label = context->policy->label;
	const char *wanted = context->policy->label_owner;
	if (!wanted && snapshot_exists(own->dir, label))
		wanted = own->name;
	AUTO(strv) all = { 0 };
	AUTO(strv) names = { 0 };
	AUTO(box) box = BOX_INIT;
	boxes_list(&context->state, &all, NULL);
	vec_each(name, &all) {
		AUTO(error) unreadable = { 0 };
		if ((!wanted || streq(wanted, *name)) &&
		    box_open(&box, &context->state, *name, 0, &unreadable) == 0 && snapshot_exists(box.dir, label))
			strv_add(&names, *name);
	}
	AUTO_FREE char *list = words_join(&names, ", ");
	if (!names.len)
		return fail(err, "%s%s has %s snapshot %s; --list=snapshots shows them",
			    wanted ? "the box " : "no box", wanted ? wanted : "", wanted ? "no" : "a", label);
	if (names.len > 1)
		return fail_usage(err, "the boxes %s each have a snapshot %s; name one, as in %s:%s", list, label,
				  names.items[0], label);
	if (box_open(&box, &context->state, list, 0, err) < 0)
		return -1;
	int snapshot = (*lock = snapshots_open(box.dir)) < 0 ? -1 : dir_open(*lock, label);
	return snapshot < 0 ? fail_errno(err, "cannot open the snapshot %s of the box %s", label, list) : snapshot;
}

/* What one action works with. Each leaves in label the snapshot that it was about, and returns the exit code. */
struct deed {
	struct context *context;
	struct box box;
	char *label;
	int from;
	int to;
};

static void deed_free(struct deed *deed)
{
	box_free(&deed->box);
	free(deed->label);
	close_fd(&deed->from);
	close_fd(&deed->to);
}

static int copy(void *data, int64_t since)
{
	struct deed *deed = data;
	return box_copy(&deed->context->owner, deed->context->report, since, deed->from, deed->to);
}

static int take_snapshot(struct deed *deed, struct error *err)
{
	const struct policy *policy = deed->context->policy;
	const struct box *box = &deed->box;
	AUTO_FD int snapshots = policy->dry_run ? -1 : snapshots_open(box->dir);
	deed->label = policy->label ? xstrdup(policy->label) : snapshots_next_label(box->dir, "");
	if (snapshot_exists(box->dir, deed->label) && !policy->force)
		return fail(
			err,
			"the box %s has a snapshot %s already; give another label, or add --force to replace it",
			box->name, deed->label);
	if (policy->dry_run)
		return 0;
	deed->from = dir_open(box->dir, BOX_FILES);
	deed->to = dir_ensure(snapshots, SNAPSHOT_DRAFT);
	int still = deed->to < 0 ? -1 : copy_tree_until_stable(copy, deed);
	if (still < 0 || snapshot_publish(snapshots, deed->label) < 0)
		error_set_errno(err, "cannot make a snapshot of the box %s", box->name);
	else if (!still)
		report_warning(
			deed->context->report,
			"a run kept writing, so the snapshot may hold files from different moments, or half written");
	tree_remove(snapshots, SNAPSHOT_DRAFT);
	return err->text ? -1 : 0;
}

/* One exchange, after which the snapshot of that label is what the box held. */
static int trade_places(const struct box *box, int snapshots, const char *label)
{
	if (renameat2(snapshots, label, box->dir, BOX_FILES, RENAME_EXCHANGE) < 0 ||
	    utimensat(snapshots, label, NULL, 0) < 0)
		return -1;
	return dir_flush(box->dir);
}

static int restore(struct deed *deed, struct error *err)
{
	const struct box *box = &deed->box;
	AUTO_FD int lock = -1;
	deed->label = xstrdup(deed->context->policy->label);
	if ((deed->from = boxes_open_snapshot(deed->context, box, &lock, err)) < 0 ||
	    deed->context->policy->dry_run)
		return deed->from < 0 ? -1 : 0;
	AUTO_FREE char *displaced = snapshots_next_label(box->dir, DISPLACED_PREFIX);
	AUTO_FD int snapshots = dir_ensure(box->dir, SNAPSHOTS);
	deed->to = tree_remove(snapshots, SNAPSHOT_DRAFT) < 0 ? -1 : dir_ensure(snapshots, SNAPSHOT_DRAFT);
	if (deed->to < 0 || copy(deed, 0) < 0 || file_remove(box->dir, RESTORED) < 0 ||
	    snapshot_publish(snapshots, displaced) < 0 || trade_places(box, snapshots, displaced) < 0 ||
	    file_replace(box->dir, RESTORED, displaced, strlen(displaced), true) < 0)
		error_set_errno(err, "cannot restore the box %s", box->name);
	else
		report_note(deed->context->report,
			    "what the box held is now the snapshot %s; --undo goes back to that", displaced);
	tree_remove(snapshots, SNAPSHOT_DRAFT);
	return err->text ? -1 : 0;
}

static int undo(struct deed *deed, struct error *err)
{
	const struct box *box = &deed->box;
	deed->label = file_read_text(box->dir, RESTORED);
	if (!deed->label || !snapshot_exists(box->dir, deed->label)) {
		report_warning(deed->context->report,
			       "nothing to undo in the box %s; only its latest restore can be, and once",
			       box->name);
		return EXIT_NOT_ALL_DONE;
	}
	AUTO_FD int snapshots = deed->context->policy->dry_run ? -1 : snapshots_open(box->dir);
	if (!deed->context->policy->dry_run &&
	    (file_remove(box->dir, RESTORED) < 0 || trade_places(box, snapshots, deed->label) < 0))
		return fail_errno(err, "cannot undo the restore of the box %s", box->name);
	return 0;
}

static int remove_snapshot(struct deed *deed, struct error *err)
{
	const struct box *box = &deed->box;
	deed->label = xstrdup(deed->context->policy->label);
	if (!snapshot_exists(box->dir, deed->label))
		return fail(err, "the box %s has no snapshot %s; --list=snapshots shows them", box->name,
			    deed->label);
	AUTO_FD int snapshots = deed->context->policy->dry_run ? -1 : snapshots_open(box->dir);
	if (!deed->context->policy->dry_run && snapshot_remove(snapshots, deed->label) < 0)
		return fail_errno(err, "cannot remove the snapshot %s of the box %s", deed->label, box->name);
	return 0;
}

static int remove_box(struct deed *deed, struct error *err)
{
	const struct policy *policy = deed->context->policy;
	AUTO(strv) labels = { 0 };
	snapshots_list(deed->box.dir, &labels);
	if (!labels.len || policy->force)
		return policy->dry_run ? 0 : box_remove(&deed->box, err);
	report_warning(deed->context->report,
		       "kept the box %s, which has %zu snapshot%s; use --remove-snapshot, or add --force",
		       deed->box.name, labels.len, plural(labels.len));
	return EXIT_NOT_ALL_DONE;
}

int cmd_on_box(struct context *context, struct error *err)
{
	static const struct {
		int (*act)(struct deed *deed, struct error *err);
		int lock;
		const char *key;
		const char *tale[2];
	} actions[] = {
		[ACTION_SNAPSHOT] = { take_snapshot,
				      LOCK_SH,
				      "saved",
				      { "saved the snapshot @LABEL@ of the box @BOX@",
					"would save the snapshot @LABEL@ of the box @BOX@" } },
		[ACTION_REMOVE_SNAPSHOT] = { remove_snapshot,
					     LOCK_SH,
					     "removed",
					     { "removed the snapshot @LABEL@ of the box @BOX@",
					       "would remove the snapshot @LABEL@ of the box @BOX@" } },
		[ACTION_RESTORE] = { restore,
				     LOCK_EX | LOCK_NB,
				     "restored",
				     { "restored the box @BOX@ to the snapshot @LABEL@",
				       "would restore the box @BOX@ to the snapshot @LABEL@" } },
		[ACTION_UNDO] = { undo,
				  LOCK_EX | LOCK_NB,
				  "undone",
				  { "undid the restore of the box @BOX@; what it held is now the snapshot @LABEL@",
				    "would undo the restore of the box @BOX@" } },
		[ACTION_REMOVE] = { remove_box,
				    LOCK_EX | LOCK_NB,
				    "removed",
				    { "removed the box @BOX@", "would remove the box @BOX@" } },
	};
	const struct policy *policy = context->policy;
	__auto_type action = &actions[policy->action];
	if (!action->act)
		return fail_usage(err, "--%s takes no box; drop --box", policy->action_flag);
	AUTO(deed) deed = { context, BOX_INIT, .from = -1, .to = -1 };
	if (state_open(&context->state, context->user, false, err) < 0)
		return -1;
	owner_override_modes(&context->owner);
	if (box_open(&deed.box, &context->state, policy->box.name, action->lock, err) < 0)
		return -1;
	if (deed.box.dir < 0)
		return fail(err, "there is no box %s; --list=boxes shows those that there are", policy->box.name);

	int code = action->act(&deed, err);
	AUTO_FREE char *tale = words_fill(action->tale[policy->dry_run],
					  ARGV("@BOX@", deed.box.name, "@LABEL@", deed.label ? deed.label : ""));
	if (code == 0)
		report_note(context->report, "%s", tale);
	if (code >= 0 && policy->json)
		json_print(&context->view, json_pack("{s[{ss so sb}]}", "boxes", "box", deed.box.name, "label",
						     json_text(deed.label), action->key, code == 0));
	return code;
}

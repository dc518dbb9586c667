#include "sync/files/scan.h"

#include "sync/files/merge_base.h"
#include "sync/files/three_way.h"
#include "sync/ignored/host_path.h"

struct scanning {
	const struct workspace *workspace;
	struct merge_base bases;
	struct walk_rules rules;
	struct host_rules host_rules;
	struct changes *changes;
	struct error merge_failure;
};

static void scanning_free(struct scanning *scanning)
{
	merge_base_free(&scanning->bases);
	walk_rules_free(&scanning->rules);
	host_rules_free(&scanning->host_rules);
	error_free(&scanning->merge_failure);
}

/* Whether the host has put something other than a directory above the path. */
static bool has_conflict_above(const struct node *node)
{
	for (const struct node *above = node->parent; above && above->host.dir < 0; above = above->parent)
		if (above->outcome == OUTCOME_CONFLICT)
			return true;
	return false;
}

static int skip_hidden(struct changes *changes, const struct node *node)
{
	if (node->entry == LAYER_PRESENT)
		strv_add(&changes->hidden, node->path);
	else if (node->parent->ours.dir < 0)
		changes->items[node->parent->mark].waiting = "it holds hidden files";
	return WALK_SKIP;
}

/* A change that stands for the node and all below it. */
static struct change *add_whole(struct changes *changes, const struct node *node)
{
	vec_push(changes, (struct change){ .path = xstrdup(node->path),
					   .host = node->host.stat,
					   .ours = node->ours.stat,
					   .whole = true });
	vec_last(changes)->ours.mode = synced_mode(node->ours.stat.mode);
	return vec_last(changes);
}

/* Whether the sandbox has put a file or a link in the place of a directory above. */
static bool lies_below_file(const struct node *node)
{
	do
		node = node->parent;
	while (node->parent && !node->ours.stat.mode);
	return node->ours.dir < 0;
}

/* Returns whether git ignores the node, which then has its change if it needs one. */
static bool add_if_ignored(struct scanning *scanning, struct node *node)
{
	struct ignore_match match = walk_rules_visit(&scanning->rules, node);

	/* What was ignored when a checkpoint was taken stays so in its copy, whatever the rules have become. */
	bool is_left_out = walk_is_left_out(scanning->workspace, node);
	if (is_left_out && !match.pattern && !walk_is_too_deep(node))
		match.pattern = node->name;
	bool is_ignored_inside =
		match.pattern && (is_left_out || !walk_rules_has_exception(&scanning->rules, node, match));
	bool is_no_change = node->outcome == OUTCOME_NONE && node->ours.dir < 0 && !is_left_out;
	if (!is_ignored_inside && (node->ours.stat.mode || is_no_change || !scanning->workspace->ignoring))
		return false;
	if (!is_ignored_inside)
		match = host_rules_match_deleted(&scanning->host_rules, node);
	if (!match.pattern || (match.rebuildable && lies_below_file(node) && !is_left_out))
		return false;
	if (is_no_change)
		return true;
	struct change *change = add_whole(scanning->changes, node);
	change->ignored = true;
	change->ignored_by = changes_note(scanning->changes, "%s", match.pattern);
	change->rebuildable = match.rebuildable;
	change->left_out = is_left_out;
	change->ignored_on_host = !is_ignored_inside;
	strv_add(&scanning->changes->ignored, node->path);
	return true;
}

static int skip_too_deep(struct changes *changes, const struct node *node)
{
	if (node->outcome != OUTCOME_NONE || node->ours.dir >= 0)
		add_whole(changes, node)->waiting =
			changes_note(changes, "directories in it are nested %d deep or more", TREE_DEPTH_LIMIT);
	return WALK_SKIP;
}

static int enter(void *context, struct node *node)
{
	struct scanning *scanning = context;
	if (walk_is_hidden(scanning->workspace, node))
		return skip_hidden(scanning->changes, node);
	AUTO(merged_file) merged = { 0 };
	if (merge_base_find(&scanning->bases, node) < 0 ||
	    (node->outcome = three_way_compare(scanning->workspace, node, &merged)) < 0)
		return -1;
	if (add_if_ignored(scanning, node))
		return WALK_SKIP;
	if (walk_is_too_deep(node))
		return skip_too_deep(scanning->changes, node);
	if (node->outcome == OUTCOME_BOTH &&
	    (node->outcome = three_way_merge(scanning->workspace, node, &merged, &scanning->merge_failure)) < 0)
		return -1;

	node->mark = scanning->changes->len;
	if (node->outcome != OUTCOME_NONE) {
		struct change change = { .path = xstrdup(node->path),
					 .host = node->host.stat,
					 .ours = node->ours.stat };
		change.ours.mode = merged.mode ? merged.mode : synced_mode(change.ours.mode);
		change.conflict = node->outcome == OUTCOME_CONFLICT || has_conflict_above(node);
		change.container = node->outcome == OUTCOME_CONTAINER;
		change.merged = merged.mode && node->outcome == OUTCOME_CLEAN;
		change.host_is_base = node->outcome == OUTCOME_CLEAN && !change.merged;
		change.behind = node->base.behind;
		change.redacted = merged.is_redacted;
		change.only_ours = merged.only_ours;
		change.leaves_out = merged.leaves_out;
		if (merged.left_names)
			change.left_names = changes_note(scanning->changes, "%s", merged.left_names);
		change.waiting = merged.waiting;
		if (strv_has_sorted(&scanning->workspace->sandbox->unfinished, node->path))
			change.waiting = "the sandbox is still writing it";
		if (merged.has_content)
			change_set_content(&change, &merged.content);
		vec_push(scanning->changes, change);
	}
	bool hides_directory = node->host.dir >= 0 && node->outcome != OUTCOME_NONE;
	return node->ours.dir >= 0 || hides_directory ? WALK_DESCEND : WALK_SKIP;
}

/*
 * A new or deleted directory that holds only ignored paths is ignored itself, and one that holds only a directory
 * which is too deep waits in its place.
 */
static bool absorb_contents(struct changes *changes, size_t index)
{
	struct change *own = &changes->items[index];
	const struct change *first = own + 1;
	const struct change *end = changes->items + changes->len;
	bool all_ignored = first < end;
	bool rebuildable = true;
	bool on_host = false;
	bool left_out = false;
	for (const struct change *below = first; all_ignored && below < end; below++) {
		all_ignored = below->ignored_by != NULL;
		rebuildable &= below->rebuildable;
		on_host |= below->ignored_on_host;
		left_out |= below->left_out;
	}
	if ((own->host.mode && own->ours.mode) || !(all_ignored || (first + 1 == end && first->whole)))
		return false;
	*own = (struct change){ own->path,
				own->host,
				own->ours,
				.waiting = first->waiting,
				.ignored_by = first->ignored_by,
				.ignored = all_ignored,
				.ignored_on_host = on_host,
				.rebuildable = rebuildable,
				.whole = true,
				.left_out = left_out };
	changes_truncate(changes, index + 1);
	return true;
}

static int leave(void *context, struct node *node)
{
	struct changes *changes = ((struct scanning *)context)->changes;
	if (node->outcome == OUTCOME_NONE)
		return 0;
	struct change *own = &changes->items[node->mark];
	bool only_container = own->container || (own->conflict && change_makes_directory(own) && node->base.known &&
						 S_ISDIR(node->base.stat.mode));
	if (only_container && changes->len == node->mark + 1) {
		changes_truncate(changes, node->mark);
		return 0;
	}
	if (absorb_contents(changes, node->mark))
		return 0;
	/* A directory cannot go while something in it stays. */
	for (size_t i = node->mark + 1; change_removes_directory(own) && i < changes->len; i++) {
		own->conflict |= changes->items[i].conflict;
		own->ignored |= changes->items[i].ignored;
	}
	/* What is to take its place is pending all the same. The rest waits too, since a .gitignore may be among
	 * it. */
	if (own->ignored && own->ours.mode) {
		own->ignored = false;
		for (size_t i = node->mark; i < changes->len; i++)
			changes->items[i].waiting =
				"it would delete ignored files of yours, which takes --sync-ignored";
	}
	return 0;
}

int scan_layer(const struct workspace *workspace, struct changes *changes, struct error *err)
{
	AUTO(scanning) scanning = { .workspace = workspace, .rules = { workspace }, .changes = changes };
	if (workspace->ignoring) {
		host_rules_open(&scanning.host_rules, workspace, workspace->ignoring);
		scanning.host_rules.ignoring.taken = workspace->ignoring->taken;
	}
	if (merge_base_open(&scanning.bases, workspace) < 0)
		return baseline_fail(workspace->sandbox->path, err);
	int result = walk_layer(workspace, &(struct visitor){ enter, leave, &scanning, "comparing files" }, err);
	return scanning.merge_failure.text ? fail(err, "%s", scanning.merge_failure.text) : result;
}

#include "sync/files/normalize.h"

#include <errno.h>
#include <sys/param.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "state/hide_patterns.h"
#include "state/running.h"
#include "state/sandbox_size.h"
#include "sync/files/kernel_rename.h"
#include "sync/files/merge_base.h"
#include "sync/files/three_way.h"
#include "sync/git/gitdir_location.h"
#include "sync/ignored/walk_rules.h"
#include "sync/secrets/redact.h"

/* Once this many bytes have been read, further bases get only their stat data and no digest. */
enum { READ_BUDGET = 256 << 20, READ_COST = 4096 };

struct normalizer {
	const struct workspace *workspace;
	const struct changes *moved;
	enum engine engine;
	struct merge_base bases;
	struct walk_rules rules;
	struct baseline_draft draft;
	bool has_dropped;
	int64_t budget;
	struct strv untracked; /* from baseline_list_untracked(); read on first use */
	bool has_read_untracked;
};

static void normalizer_free(struct normalizer *normalizer)
{
	strv_free(&normalizer->untracked);
	merge_base_free(&normalizer->bases);
	walk_rules_free(&normalizer->rules);
	baseline_draft_free(&normalizer->draft);
}

static int hide_entry(enum engine engine, const struct node *node, const char *name)
{
	struct stat ours;
	int entry = layer_stat(engine, node->ours.dir, name, &ours);
	if (entry == LAYER_ABSENT)
		return layer_add_whiteout(engine, node->ours.dir, name);
	if (entry < 0 || !S_ISDIR(ours.st_mode))
		return entry < 0 ? -1 : 0;
	AUTO_FD int below = dir_open(node->ours.dir, name);
	return below < 0 ? -1 : layer_set_opaque(engine, below);
}

/* Replaces a directory's opaque mark with whiteouts, so that each can be dropped and new host entries show. */
static int expand_opaque(enum engine engine, struct node *node)
{
	AUTO(strv) names = { 0 };
	if (node->host.dir >= 0 && dir_list(node->host.dir, &names) < 0)
		return -1;
	vec_each(name, &names)
		if (layer_can_hold(engine, *name) && hide_entry(engine, node, *name) < 0)
			return -1;
	node->opaque = false;
	node->was_opaque = true;
	return layer_clear_opaque(engine, node->ours.parent, node->name, node->ours.dir);
}

/* Records the digest of the host's file, and keeps its contents if a merge may need them. */
static void remember_content(struct normalizer *normalizer, struct node *node)
{
	struct base *base = &node->base;
	struct dir_entry entry = walk_entry(node, &node->host);
	bool has_content = S_ISREG(entry.mode) || S_ISLNK(entry.mode);
	bool is_needed =
		!*base->digest.hex || (S_ISREG(node->ours.stat.mode) &&
				       !baseline_has_content(normalizer->workspace->sandbox->dir, &base->digest));
	if (!has_content || !base->known || !is_needed || !stat_data_matches(&base->stat, &node->host.stat) ||
	    base->stat.size > TEXT_SIZE_LIMIT || normalizer->budget < base->stat.size)
		return;
	normalizer->budget -= base->stat.size + READ_COST;

	AUTO(buf) content = { 0 };
	struct stat after;
	if (content_load(entry, &content) < 0 || file_status(entry.dir, entry.name, &after) < 0 ||
	    nanoseconds(after.st_ctim) != base->stat.ctime)
		return;
	if (base->redacted && S_ISREG(entry.mode))
		redact_in_place(node->path, &content);
	base->digest = content_digest(&content);
	if (S_ISREG(entry.mode) && S_ISREG(node->ours.stat.mode) && content_is_text(&content))
		baseline_keep_content(normalizer->workspace->sandbox->dir, &content, &base->digest);
}

static int record(struct normalizer *normalizer, struct node *node)
{
	struct base base = node->base;
	base.synced &= !S_ISDIR(base.stat.mode) && node->ours.dir < 0; /* It no longer hides the host's. */
	if (base.implied && node->host.parent < 0)
		return 0;
	if (node->outcome == OUTCOME_NONE && !base.behind &&
	    synced_mode(base.stat.mode) != synced_mode(node->host.stat.mode))
		base = (struct base){ .known = true, .stat = node->host.stat };
	return baseline_draft_add(&normalizer->draft, node->path, &base);
}

static int drop(struct normalizer *normalizer, const struct node *node)
{
	normalizer->has_dropped = true;
	normalizer->workspace->sandbox->changed_at = INT64_MAX;
	return node->entry == LAYER_ABSENT ? 0 : layer_remove(normalizer->engine, node->ours.parent, node->name);
}

static bool lies_below_link(const struct node *node)
{
	while (!node->host.stat.mode)
		node = node->parent;
	return S_ISLNK(node->host.stat.mode);
}

/*
 * A directory stays opaque only where it replaced a file or a link. fuse-overlayfs would follow a symlink there,
 * and can overlook the opaque mark of a directory further up.
 */
static int normalize_opacity(enum engine engine, struct node *node)
{
	if (node->stale_opaque)
		return layer_clear_opaque(engine, node->ours.parent, node->name, node->ours.dir);
	if (!node->host.stat.mode && node->opaque && lies_below_link(node))
		return layer_set_opaque(engine, node->ours.dir);
	if (node->host.dir >= 0 || !node->host.stat.mode)
		return node->opaque ? expand_opaque(engine, node) : 0;
	return node->opaque || S_ISDIR(node->base.stat.mode) ? 0 : layer_set_opaque(engine, node->ours.dir);
}

/* Whether the host's version already holds all of the sandbox's edits. The review reports any failure. */
static bool host_has_all_edits(const struct normalizer *normalizer, const struct node *node)
{
	AUTO(merged_file) merged = { 0 };
	AUTO(error) ignored = { 0 };
	return node->outcome == OUTCOME_BOTH &&
	       three_way_merge(normalizer->workspace, node, &merged, &ignored) == OUTCOME_NONE;
}

/* Whether the host may have the sandbox's edit only by a merge or the like that it can still abort. */
static bool host_can_abort(const struct normalizer *normalizer, const struct node *node)
{
	if (node->entry == LAYER_ABSENT || !three_way_both_changed(node))
		return false;
	AUTO_FREE char *path = path_join(normalizer->workspace->sandbox->project, node->path);
	if (strstr(path, "/.git/"))
		return false;
	while (!streq(path, "/")) {
		AUTO(gitdir_location) location = { 0 };
		replace_text(&path, path_parent(path));
		if (gitdir_location_at(&location, path) && gitdir_location_operation(location.own))
			return true;
	}
	return false;
}

/* Whether it is the sandbox's work, which the host has only in a checkout that the sandbox may not follow. */
static bool may_be_kept(const struct normalizer *normalizer, const struct node *node)
{
	const struct workspace *workspace = normalizer->workspace;
	return workspace->may_stay_behind && node->entry != LAYER_ABSENT &&
	       !sandbox_is_git_path(workspace->sandbox, node->path) &&
	       (node->base.synced || three_way_both_changed(node));
}

/* Whether the host's directory holds anything that the sandbox was not shown. */
static bool holds_invisible(struct normalizer *normalizer, const struct node *node)
{
	const struct sandbox *sandbox = normalizer->workspace->sandbox;
	if (!normalizer->has_read_untracked)
		baseline_list_untracked(sandbox->dir, &normalizer->untracked);
	normalizer->has_read_untracked = true;
	if (strv_first_below(&normalizer->untracked, node->path))
		return true;
	AUTO(strv) found = { 0 };
	if (sandbox->hidden.len)
		hidden_find(&sandbox->hidden, node->host.dir, node->path, &found);
	return found.len;
}

/* If the sandbox deleted such a directory, it is put back to hold those entries. All else in it stays deleted. */
static int keep_invisible(struct normalizer *normalizer, struct node *node)
{
	static const char scratch[] = "sparing";
	const struct sandbox *sandbox = normalizer->workspace->sandbox;
	if (node->entry != LAYER_WHITEOUT || node->host.dir < 0 || !holds_invisible(normalizer, node))
		return 0;
	struct stat status;
	node->ours.dir = dir_ensure(sandbox->dir, scratch);
	if (node->ours.dir < 0 || layer_set_opaque(normalizer->engine, node->ours.dir) < 0 ||
	    fchmod(node->ours.dir, synced_mode(node->host.stat.mode) & ALLPERMS) < 0 ||
	    fstat(node->ours.dir, &status) < 0 ||
	    layer_replace(normalizer->engine, sandbox->dir, scratch, node->ours.parent, node->name) < 0)
		return -1;
	node->entry = LAYER_PRESENT;
	node->ours.stat = stat_data_of(&status);
	node->opaque = true;
	return 0;
}

/* Whether a directory that lies over one of the host's, here or below, has had an entry added or removed. */
static bool has_changed_below(int ours, int host, int64_t start, size_t depth)
{
	AUTO(strv) dirs = { 0 };
	AUTO(strv) others = { 0 };
	if (ours >= 0 && host >= 0 && depth < TREE_DEPTH_LIMIT)
		dir_list_apart(ours, &dirs, &others);
	vec_each(name, &dirs) {
		struct stat status;
		AUTO_FD int host_below = dir_open(host, *name);
		AUTO_FD int below = host_below < 0 ? -1 : dir_open(ours, *name);
		/* A directory with two links has none in it. */
		if (below >= 0 &&
		    (fstat(below, &status) < 0 || changed_since(nanoseconds(status.st_ctim), start) ||
		     (status.st_nlink != 2 && has_changed_below(below, host_below, start, depth + 1))))
			return true;
	}
	return false;
}

/* An ignored directory is entered only for what a run or a sync has just done there, and new ones need no bases. */
static bool can_stay_as_it_is(struct normalizer *normalizer, const struct node *node)
{
	const struct merge_base *bases = &normalizer->bases;
	struct ignore_match match = walk_rules_visit(&normalizer->rules, node);
	if (!match.pattern || (normalizer->moved && changes_have_within(normalizer->moved, node->path)))
		return false;
	bool was_absent = node->base.known && !S_ISDIR(node->base.stat.mode);
	/* Once the host has made the directory too, that is its base, and no longer implies the bases below. */
	if (was_absent)
		return node->host.dir < 0;
	if (normalizer->workspace->sandbox->hidden.len || walk_rules_has_exception(&normalizer->rules, node, match))
		return false;
	return node->base.recorded &&
	       !(bases->in_run && (changed_since(node->written, bases->start) ||
				   has_changed_below(node->ours.dir, node->host.dir, bases->start, node->depth)));
}

static int enter(void *context, struct node *node)
{
	struct normalizer *normalizer = context;
	struct sandbox *sandbox = normalizer->workspace->sandbox;
	sandbox->changed_at = MAX(sandbox->changed_at, node->ours.stat.ctime);
	/* The next run makes its own whiteout. What the sandbox created at a hidden path stays, with no base. */
	if (walk_is_hidden(normalizer->workspace, node))
		return node->entry == LAYER_WHITEOUT && drop(normalizer, node) < 0 ? -1 : WALK_SKIP;
	AUTO(merged_file) merged = { 0 };
	if (walk_is_left_out(normalizer->workspace, node))
		return WALK_SKIP;
	if (keep_invisible(normalizer, node) < 0 || merge_base_find(&normalizer->bases, node) < 0 ||
	    (node->outcome = three_way_compare(normalizer->workspace, node, &merged)) < 0)
		return -1;
	bool is_directory = node->ours.dir >= 0;
	if (!is_directory && !node->base.behind &&
	    (node->outcome == OUTCOME_NONE || host_has_all_edits(normalizer, node))) {
		if (merged.is_redacted || !(may_be_kept(normalizer, node) || host_can_abort(normalizer, node)))
			return drop(normalizer, node) < 0 ? -1 : WALK_SKIP;
		node->outcome = OUTCOME_BOTH; /* so that it keeps its base */
	}

	if (is_directory && normalize_opacity(normalizer->engine, node) < 0)
		return -1;
	/* A checkpoint has a record for each path, but only what the run had logged of it. */
	if (!node->base.recorded || normalizer->workspace->sandbox->run_start)
		remember_content(normalizer, node);
	node->mark = normalizer->draft.len;
	if (record(normalizer, node) < 0)
		return -1;
	if (!is_directory && node->host.dir < 0)
		return WALK_SKIP;
	if (!can_stay_as_it_is(normalizer, node))
		return WALK_DESCEND;
	return baseline_draft_keep_below(&normalizer->draft, &normalizer->bases.baseline, node->path) < 0
		       ? -1
		       : WALK_SKIP;
}

/* Whether a directory is in the layer only as the parent of other entries. */
static bool is_only_container(const struct node *node)
{
	if (node->outcome == OUTCOME_CONFLICT) /* The host put something else in its place. */
		return node->host.dir < 0 && node->base.known && S_ISDIR(node->base.stat.mode);
	return node->outcome == OUTCOME_NONE || node->outcome == OUTCOME_CONTAINER;
}

static int leave(void *context, struct node *node)
{
	struct normalizer *normalizer = context;
	if (node->ours.dir < 0 || !is_only_container(node))
		return 0;
	AUTO(strv) left = { 0 };
	if (layer_list(normalizer->engine, node->ours.dir, &left) < 0)
		return -1;
	if (!left.len)
		return drop(normalizer, node) < 0 ? -1 : baseline_draft_rewind(&normalizer->draft, node->mark);
	if (node->outcome == OUTCOME_NONE && synced_mode(node->ours.stat.mode) != synced_mode(node->host.stat.mode))
		return fchmod(node->ours.dir, synced_mode(node->host.stat.mode) & ALLPERMS);
	return 0;
}

static int walk_and_record(const struct workspace *workspace, const struct changes *moved, struct error *err)
{
	const struct sandbox *sandbox = workspace->sandbox;
	AUTO(normalizer)
	normalizer = { .workspace = workspace,
		       .moved = moved,
		       .engine = sandbox->engine,
		       .rules = { workspace },
		       .budget = READ_BUDGET };
	normalizer.draft = baseline_draft_of(&normalizer.bases.baseline, sandbox->dir);
	normalizer.draft.skips_flush = sandbox->is_for_review;
	if (merge_base_open(&normalizer.bases, workspace) < 0)
		return baseline_fail(sandbox->path, err);
	if (walk_layer(workspace, &(struct visitor){ enter, leave, &normalizer, "recording changes" }, err) < 0)
		return -1;

	if ((normalizer.has_dropped || baseline_draft_differs(&normalizer.draft)) &&
	    baseline_draft_commit(&normalizer.draft) < 0)
		return fail_errno(err, "cannot write the baseline in %s", sandbox->path);
	return 0;
}

int normalize_layer(const struct workspace *workspace, const struct changes *moved, struct error *err)
{
	struct sandbox *sandbox = workspace->sandbox;
	struct stat top; /* Mounting the layer may move the ctime of that. */
	sandbox->changed_at = fstat(workspace->upper, &top) < 0 ? 0 : nanoseconds(top.st_mtim);
	sandbox_forget_size(sandbox);
	if (kernel_rename_recover(sandbox->dir) < 0)
		return fail_errno(err, "cannot put back a directory that was being moved in %s", sandbox->path);
	if (sandbox_has_layer(sandbox) && walk_and_record(workspace, moved, err) < 0)
		return -1;
	if (file_remove(sandbox->dir, BASE_LOG) < 0)
		return fail_errno(err, "cannot remove %s/%s", sandbox->path, BASE_LOG);
	if (!sandbox_has_layer(sandbox) && baseline_remove(sandbox->dir) < 0)
		return fail_errno(err, "cannot remove the baseline in %s", sandbox->path);
	if (!sandbox_has_layer(sandbox) && !sandbox->original &&
	    sandbox_set_hidden(sandbox, &(struct strv){ 0 }, err) < 0)
		return -1;
	return running_end(sandbox, err);
}

#include "sync/files/normalize.h"

#include <errno.h>

#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "sandbox/overlay/rename_dir.h"
#include "state/hide_patterns.h"
#include "state/running.h"
#include "sync/files/merge_base.h"
#include "sync/files/three_way.h"

/* Past this much reading in one go, a base is known by its identity alone. */
enum { READ_BUDGET = 256 << 20, READ_COST = 4096 };

struct settling {
	const struct workspace *workspace;
	enum engine engine;
	struct merge_base ancestry;
	struct baseline_draft draft;
	size_t kept; /* records carried over as they were */
	bool changed;
	int64_t budget;
	struct strv unseen; /* the paths that were seeded as absent, sorted; read on first use */
	bool has_unseen;
};

static void settling_free(struct settling *settling)
{
	strv_free(&settling->unseen);
	merge_base_free(&settling->ancestry);
	baseline_draft_free(&settling->draft);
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

/* Says entry by entry what an opaque directory hides, so that each can be dropped, and later ones show. */
static int flatten(enum engine engine, struct node *node)
{
	AUTO(strv) names = { 0 };
	if (node->host.dir >= 0 && dir_list(node->host.dir, &names) < 0)
		return -1;
	vec_each(name, &names)
		if (layer_can_hold(engine, *name) && hide_entry(engine, node, *name) < 0)
			return -1;
	node->opaque = false;
	node->flattened = true;
	return layer_clear_opaque(engine, node->ours.parent, node->name, node->ours.dir);
}

/* Notes the host's contents, and keeps them if a merge could come to need them. Without, a later edit conflicts. */
static void remember_content(struct settling *settling, struct node *node)
{
	struct base *base = &node->base;
	struct dir_entry entry = walk_entry(node, &node->host);
	bool has_content = S_ISREG(entry.mode) || S_ISLNK(entry.mode);
	bool is_needed =
		!*base->digest.hex || (S_ISREG(node->ours.stat.mode) &&
				       !baseline_has_content(settling->workspace->sandbox->dir, &base->digest));
	if (!has_content || !base->known || !is_needed || !stat_data_matches(&base->stat, &node->host.stat) ||
	    base->stat.size > TEXT_SIZE_LIMIT || settling->budget < base->stat.size)
		return;
	settling->budget -= base->stat.size + READ_COST;

	AUTO(buf) content = { 0 };
	struct stat after;
	if (content_load(entry, &content) < 0 || file_status(entry.dir, entry.name, &after) < 0 ||
	    nanoseconds(after.st_ctim) != base->stat.ctime)
		return;
	base->digest = content_digest(&content);
	if (S_ISREG(entry.mode) && S_ISREG(node->ours.stat.mode) && content_is_text(&content))
		baseline_keep_content(settling->workspace->sandbox->dir, &content, &base->digest);
}

static int record(struct settling *settling, struct node *node)
{
	struct base base = node->base;
	if (base.implied && node->host.parent < 0)
		return 0;
	if (node->verdict == VERDICT_NONE && synced_mode(base.stat.mode) != synced_mode(node->host.stat.mode))
		base = (struct base){ .known = true, .stat = node->host.stat };
	settling->kept += base.recorded;
	settling->changed |= !base.recorded;
	return baseline_draft_add(&settling->draft, node->path, &base);
}

static int drop(struct settling *settling, const struct node *node)
{
	settling->changed = true;
	return node->entry == LAYER_ABSENT ? 0 : layer_remove(settling->engine, node->ours.parent, node->name);
}

static bool lies_below_link(const struct node *node)
{
	while (!node->host.stat.mode)
		node = node->parent;
	return S_ISLNK(node->host.stat.mode);
}

/*
 * A directory stays opaque only over the file that it replaced. fuse-overlayfs would follow a symlink there, and
 * can overlook the mark of a directory further up.
 */
static int settle_opacity(enum engine engine, struct node *node)
{
	if (node->outgrown)
		return layer_clear_opaque(engine, node->ours.parent, node->name, node->ours.dir);
	if (!node->host.stat.mode && node->opaque && lies_below_link(node))
		return layer_set_opaque(engine, node->ours.dir);
	if (node->host.dir >= 0 || !node->host.stat.mode)
		return node->opaque ? flatten(engine, node) : 0;
	return node->opaque || S_ISDIR(node->base.stat.mode) ? 0 : layer_set_opaque(engine, node->ours.dir);
}

/*
 * The host's version may hold all of the sandbox's edits. A merge that cannot be tried is the review's
 * to report.
 */
static bool is_absorbed(const struct settling *settling, const struct node *node)
{
	AUTO(merged) merged = { 0 };
	AUTO(error) ignored = { 0 };
	return node->verdict == VERDICT_BOTH &&
	       three_way_merge(settling->workspace, node, &merged, &ignored) == VERDICT_NONE;
}

/* Whether the host's directory holds anything that the sandbox was not shown. */
static bool holds_unseen(struct settling *settling, const struct node *node)
{
	const struct sandbox *sandbox = settling->workspace->sandbox;
	if (!settling->has_unseen)
		baseline_list_untracked(sandbox->dir, &settling->unseen);
	settling->has_unseen = true;
	AUTO_FREE char *start = xasprintf("%s/", node->path);
	const char *next = strv_ceiling(&settling->unseen, start);
	if (next && text_after(next, start))
		return true;
	AUTO(strv) found = { 0 };
	if (sandbox->hidden.len)
		hidden_find(&sandbox->hidden, node->host.dir, node->path, &found);
	return found.len;
}

/* Such a directory comes back from its deletion to hold that, and all else in it stays deleted. */
static int spare_unseen(struct settling *settling, struct node *node)
{
	static const char scratch[] = "sparing";
	const struct sandbox *sandbox = settling->workspace->sandbox;
	if (node->entry != LAYER_WHITEOUT || node->host.dir < 0 || !holds_unseen(settling, node))
		return 0;
	struct stat status;
	node->ours.dir = dir_ensure(sandbox->dir, scratch);
	if (node->ours.dir < 0 || layer_set_opaque(settling->engine, node->ours.dir) < 0 ||
	    fchmod(node->ours.dir, synced_mode(node->host.stat.mode) & ALLPERMS) < 0 ||
	    fstat(node->ours.dir, &status) < 0 ||
	    layer_replace(settling->engine, sandbox->dir, scratch, node->ours.parent, node->name) < 0)
		return -1;
	node->entry = LAYER_PRESENT;
	node->ours.stat = stat_data_of(&status);
	node->opaque = true;
	return 0;
}

static int enter(void *context, struct node *node)
{
	struct settling *settling = context;
	/* The next run covers it anew. What the sandbox made there is its own, and has no base. */
	if (walk_is_hidden(settling->workspace, node))
		return node->entry == LAYER_WHITEOUT && drop(settling, node) < 0 ? -1 : WALK_SKIP;
	if (spare_unseen(settling, node) < 0 || merge_base_find(&settling->ancestry, node) < 0 ||
	    (node->verdict = three_way_compare(node)) < 0)
		return -1;
	bool is_directory = node->ours.dir >= 0;
	if (!is_directory && (node->verdict == VERDICT_NONE || is_absorbed(settling, node)))
		return drop(settling, node) < 0 ? -1 : WALK_SKIP;

	if (is_directory && settle_opacity(settling->engine, node) < 0)
		return -1;
	if (!node->base.recorded)
		remember_content(settling, node);
	node->mark = settling->draft.len;
	if (record(settling, node) < 0)
		return -1;
	return is_directory || node->host.dir >= 0 ? WALK_DESCEND : WALK_SKIP;
}

/* Whether a directory is there only to hold others. */
static bool is_mere_holder(const struct node *node)
{
	if (node->verdict == VERDICT_CONFLICT) /* The host put something else in its place. */
		return node->host.dir < 0 && node->base.known && S_ISDIR(node->base.stat.mode);
	return node->verdict == VERDICT_NONE || node->verdict == VERDICT_CONTAINER;
}

static int leave(void *context, struct node *node)
{
	struct settling *settling = context;
	if (node->ours.dir < 0 || !is_mere_holder(node))
		return 0;
	AUTO(strv) left = { 0 };
	if (layer_list(settling->engine, node->ours.dir, &left) < 0)
		return -1;
	if (!left.len)
		return drop(settling, node) < 0 ? -1 : baseline_draft_rewind(&settling->draft, node->mark);
	if (node->verdict == VERDICT_NONE && synced_mode(node->ours.stat.mode) != synced_mode(node->host.stat.mode))
		return fchmod(node->ours.dir, synced_mode(node->host.stat.mode) & ALLPERMS);
	return 0;
}

static int settle_layer(const struct workspace *workspace, struct error *err)
{
	const struct sandbox *sandbox = workspace->sandbox;
	AUTO(settling) settling = { .workspace = workspace, .engine = sandbox->engine, .budget = READ_BUDGET };
	if (merge_base_open(&settling.ancestry, workspace) < 0 ||
	    baseline_draft_open(&settling.draft, sandbox->dir) < 0)
		return baseline_fail(sandbox->path, err);
	if (walk_layer(workspace, &(struct visitor){ enter, leave, &settling, "recording changes", true }, err) < 0)
		return -1;

	struct baseline *old = &settling.ancestry.baseline;
	bool unread = old->path && baseline_advance(old) == 0 && old->path;
	if ((settling.changed || unread || settling.kept != old->records) &&
	    baseline_draft_commit(&settling.draft) < 0)
		return fail_errno(err, "cannot write the baseline in %s", sandbox->path);
	return 0;
}

int normalize_layer(const struct workspace *workspace, struct error *err)
{
	struct sandbox *sandbox = workspace->sandbox;
	if (rename_dir_recover(sandbox->dir) < 0)
		return fail_errno(err, "cannot put back a directory that was being moved in %s", sandbox->path);
	if (sandbox_has_layer(sandbox) && settle_layer(workspace, err) < 0)
		return -1;
	if (file_remove(sandbox->dir, BASE_LOG) < 0)
		return fail_errno(err, "cannot remove %s/%s", sandbox->path, BASE_LOG);
	if (!sandbox_has_layer(sandbox) && baseline_remove(sandbox->dir) < 0)
		return fail_errno(err, "cannot remove the baseline in %s", sandbox->path);
	if (!sandbox_has_layer(sandbox) && sandbox_set_hidden(sandbox, &(struct strv){ 0 }, err) < 0)
		return -1;
	return running_end(sandbox, err);
}

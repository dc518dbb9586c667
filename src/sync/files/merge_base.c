#include "sync/files/merge_base.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>

#include "base/sys/file.h"
#include "base/text.h"
#include "state/redacted.h"
#include "state/running.h"
#include "sync/files/textdiff.h"

int merge_base_open(struct merge_base *bases, const struct workspace *workspace)
{
	struct timespec start = { 0 };
	bases->workspace = workspace;
	bases->in_run = running_since(workspace->sandbox, &start);
	bases->start = nanoseconds(start);
	int dir = workspace->sandbox->dir;
	if (dir < 0)
		return 0;
	AUTO_FREE char *redacted = path_join(workspace->sandbox->path, REDACTED_PATHS);
	if (bases->in_run && file_read_list(AT_FDCWD, redacted, &bases->redacted) < 0 && errno != ENOENT)
		return -1;
	strv_sort(&bases->redacted);
	return baseline_open(&bases->baseline, dir) < 0 ? -1 : base_log_reader_open(&bases->logged, dir);
}

static struct base host_as_base(const struct node *node, bool known)
{
	return (struct base){ .known = known, .stat = node->host.stat };
}

/* A directory's times change with its entries, so only its mode is compared, and a chmod on the host wins. */
static struct base directory_base(const struct node *node, int64_t start)
{
	struct base base = host_as_base(node, true);
	const struct stat_data *host = &node->host.stat;
	/* A change of its entries sets both times; a chmod sets only ctime. */
	if (S_ISDIR(node->ours.stat.mode) && changed_since(host->ctime, start) && host->ctime != host->mtime)
		base.stat.mode = node->ours.stat.mode;
	return base;
}

/* The nearest directory above that the host has. */
static const struct node *host_ancestor(const struct node *node)
{
	do
		node = node->parent;
	while (node->parent && node->host.dir < 0);
	return node;
}

/* For a path that the host lacks: whether the sandbox's entry was copied from one that the host has deleted. */
static bool host_deleted(const struct merge_base *bases, const struct node *node, int64_t start)
{
	const struct node *above = host_ancestor(node);
	/* An opaque directory is excluded, since one that the sandbox moved here also carries the copy-up mark. */
	return node->entry == LAYER_PRESENT && !node->opaque &&
	       (changed_since(above->host.stat.ctime, start) || above->maybe_replaced) &&
	       layer_was_copied_up(bases->workspace->sandbox->engine, node->ours.parent, node->name, node->path);
}

static struct base missing_base(const struct merge_base *bases, const struct node *node, int64_t start)
{
	if (!host_deleted(bases, node, start))
		return host_as_base(node, true);
	return (struct base){ .known = S_ISDIR(node->ours.stat.mode), .stat = { .mode = node->ours.stat.mode } };
}

/* For a path with no record: the host's entry is the base only if it has not changed since the run began. */
static struct base base_from_run(const struct merge_base *bases, const struct node *node)
{
	if (!node->host.stat.mode)
		return missing_base(bases, node, bases->start);
	if (!S_ISDIR(node->host.stat.mode))
		return host_as_base(node,
				    !node->maybe_replaced && !changed_since(node->host.stat.ctime, bases->start));
	struct base base = directory_base(node, bases->start);
	base.known = !node->maybe_replaced || S_ISDIR(node->ours.stat.mode);
	return base;
}

/*
 * Sandboxes of the original agentwrap script have no baseline, and still hold files that were synced long ago. For
 * those, the host's entry is the base if it was written before the sandbox's.
 */
static struct base base_from_times(const struct merge_base *bases, const struct node *node)
{
	if (!node->host.stat.mode)
		return missing_base(bases, node, node->written);
	if (S_ISDIR(node->host.stat.mode))
		return directory_base(node, node->written);
	return host_as_base(node,
			    node->host.stat.ctime <= node->written && sandbox_is_legacy(bases->workspace->sandbox));
}

static void inherit_from_parent(const struct merge_base *bases, struct node *node, bool has_base)
{
	const struct node *parent = node->parent;
	bool by_parent = node->entry == LAYER_ABSENT || (parent->was_opaque && !S_ISREG(node->ours.stat.mode));
	node->written = by_parent ? parent->written : node->ours.stat.ctime;

	const struct stat_data *host = &node->host.stat;
	bool is_base = has_base && node->base.known && node->base.stat.inode == host->inode;
	node->maybe_replaced =
		parent->maybe_replaced || (bases->in_run && S_ISDIR(host->mode) && !is_base &&
					   stat_data_may_have_moved(host, &parent->host.stat, bases->start));
}

/* Whether ours keeps most lines of a file that the host has deleted. */
static bool undoes_host_deletion(const struct buf *earlier, const struct buf *ours)
{
	AUTO(hunks) hunks = { 0 };
	AUTO(error) ignored = { 0 };
	size_t lines = 1;
	for (const char *at = buf_text(earlier); (at = strchr(at, '\n')) && at[1]; at++)
		lines++;
	return textdiff_compare(earlier, ours, &hunks, &ignored) == 0 && 2 * hunks.removed < lines;
}

/* Whether ours lacks some change that the host made between the earlier version and the base. */
static bool undoes_host_edit(const struct buf *earlier, const struct buf *base, const struct buf *ours)
{
	AUTO(buf) merged = { 0 };
	AUTO(error) ignored = { 0 };
	if (textdiff_merge(earlier, base, ours, &merged, &ignored) > 0)
		return !streq(buf_text(&merged), buf_text(ours));
	/* Ours may have edited the host's new lines. It is stale only if it still has the old ones. */
	AUTO(hunks) host = { 0 };
	AUTO(hunks) own = { 0 };
	return textdiff_compare(earlier, base, &host, &ignored) == 0 &&
	       textdiff_compare(earlier, ours, &own, &ignored) == 0 && textdiff_keeps_removed(&own, &host);
}

static bool fails_checks(const struct workspace *workspace, const struct node *node,
			 const struct base_checks *checks)
{
	AUTO(buf) ours = { 0 };
	AUTO(buf) base = { 0 };
	if (!checks->is_prefix && !*checks->earlier.hex)
		return false;
	if (!S_ISREG(node->ours.stat.mode) || content_load(walk_entry(node, &node->ours), &ours) < 0)
		return checks->is_prefix;
	if (checks->is_prefix) {
		/* The kernel fills a copy with zeros where the host cuts the original short. */
		size_t size = (size_t)node->base.stat.size;
		if (ours.len > size && !ours.data[size])
			return true;
		buf_truncate(&ours, MIN(ours.len, size));
		return !streq(content_digest(&ours).hex, node->base.digest.hex);
	}
	int sandbox = workspace->sandbox->dir;
	AUTO(buf) earlier = { 0 };
	if (!content_is_text(&ours) || baseline_load_content(sandbox, &checks->earlier, &earlier) < 0)
		return false;
	if (!node->base.stat.mode)
		return undoes_host_deletion(&earlier, &ours);
	return baseline_load_content(sandbox, &node->base.digest, &base) == 0 &&
	       undoes_host_edit(&earlier, &base, &ours);
}

/* Whether a directory above has a synced base of this type, which for 0 is none. */
static bool lies_below_synced(const struct node *node, mode_t type)
{
	for (const struct node *above = node->parent; above; above = above->parent)
		if (above->base.synced && same_type(above->base.stat.mode, type))
			return true;
	return false;
}

/* What the host made or moved below an opaque directory during the run was never visible, so it was not deleted. */
static bool is_unseen(const struct merge_base *bases, const struct node *node)
{
	const struct node *parent = node->parent;
	bool is_covered = parent->was_opaque ? node->entry == LAYER_WHITEOUT
					     : parent->ours.dir >= 0 && node->entry == LAYER_ABSENT;
	if (is_covered && lies_below_synced(node, S_IFDIR))
		return true;
	if (!is_covered || !bases->in_run)
		return false;
	/* A rename sets only ctime, which is all that tells of it until a directory's entries change. */
	const struct stat_data *now = &node->host.stat;
	if (changed_since(now->ctime, bases->start) && (S_ISDIR(now->mode) || now->ctime != now->mtime) &&
	    changed_since(parent->host.stat.mtime, bases->start))
		return true;
	struct statx host;
	return statx(node->host.parent, node->name, AT_SYMLINK_NOFOLLOW, STATX_BTIME, &host) == 0 &&
	       (host.stx_mask & STATX_BTIME) && statx_nanoseconds(host.stx_btime) > bases->start;
}

static int find_base(struct merge_base *bases, struct node *node)
{
	int recorded = baseline_find(&bases->baseline, node->path, &node->base);
	if (recorded < 0)
		return -1;
	/* The watch takes what the host has below such a directory for deleted, though the sandbox never saw it. */
	struct base_checks checks = { .only_certain =
					      lies_below_synced(node, S_IFDIR) || lies_below_synced(node, 0) };
	bool found = base_log_reader_apply(&bases->logged, node->path, &node->base, recorded, &checks);
	if (found && fails_checks(bases->workspace, node, &checks))
		node->base = (struct base){ .stat = node->base.stat };
	node->unseen = !found && is_unseen(bases, node);
	inherit_from_parent(bases, node, found);
	/* The opaque mark hid the file that this replaced, and not a directory that the host has made since. */
	const struct base *above = &node->parent->base;
	bool is_in_new_dir = above->known && !S_ISDIR(above->stat.mode);
	bool replaced_file = found ? !S_ISDIR(node->base.stat.mode) : node->parent->stale_opaque || is_in_new_dir;
	if (replaced_file && node->opaque && node->host.dir >= 0) {
		node->opaque = false;
		node->stale_opaque = true;
	}
	if (found)
		return 0;

	if (is_in_new_dir)
		node->base = (struct base){ .known = true,
					    .from_head = above->from_head,
					    .synced = above->synced,
					    .behind = above->behind && !node->parent->ours.stat.mode,
					    .implied = true };
	else if (lies_below_synced(node, S_IFDIR))
		node->base = (struct base){ .known = true };
	else if (bases->in_run)
		node->base = base_from_run(bases, node);
	else if (bases->baseline.exists && !node->host.stat.mode) /* Its directory was new before an undo. */
		node->base = host_as_base(node, true);
	else if (bases->baseline.exists && node->entry != LAYER_PRESENT) /* Created after the deletion above. */
		node->base = host_as_base(node, false);
	else
		node->base = base_from_times(bases, node);
	return 0;
}

int merge_base_find(struct merge_base *bases, struct node *node)
{
	int result = find_base(bases, node);
	node->base.redacted |= strv_has_sorted(&bases->redacted, node->path);
	return result;
}

void merge_base_free(struct merge_base *bases)
{
	strv_free(&bases->redacted);
	baseline_free(&bases->baseline);
	base_log_reader_free(&bases->logged);
}

#include "change/ancestry.h"

#include "base/path.h"
#include "change/census.h"
#include "store/running.h"

int ancestry_open(struct ancestry *ancestry, const struct workspace *workspace)
{
	struct timespec start = { 0 };
	ancestry->workspace = workspace;
	ancestry->in_run = running_since(workspace->sandbox, &start);
	ancestry->start = nanoseconds(start);
	return workspace->sandbox->dir < 0 ? 0 : baseline_open(&ancestry->baseline, workspace->sandbox->dir);
}

static struct base host_as_base(const struct node *node, bool known)
{
	return (struct base){ .known = known, .was = node->host.is };
}

/* A directory's times move with its entries, so only its mode is in question, and a host's chmod wins. */
static struct base directory_base(const struct node *node, int64_t start)
{
	struct base base = host_as_base(node, true);
	if (S_ISDIR(node->ours.is.mode) && moved_since(&node->host.is, start))
		base.was.mode = node->ours.is.mode;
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

/* The host lacks the path. Did it have one that the sandbox's entry stems from? */
static bool host_deleted(const struct ancestry *ancestry, const struct node *node, int64_t start)
{
	const struct workspace *workspace = ancestry->workspace;
	if (census_ask(workspace->census, node->path, &node->host.is) != CENSUS_UNSEEN)
		return true;
	const struct node *above = host_ancestor(node);
	if (!changed_since(above->host.is.ctime, start) && !above->displaced)
		return false;

	AUTO_FREE char *parent = path_parent(node->path);
	if (census_knows_all_in(workspace->census, parent))
		return false;
	return node->entry == LAYER_PRESENT &&
	       layer_was_copied_up(workspace->sandbox->engine, node->ours.parent, node->name, node->path);
}

static struct base missing_base(const struct ancestry *ancestry, const struct node *node, int64_t start)
{
	if (!host_deleted(ancestry, node, start))
		return host_as_base(node, true);
	return (struct base){ .known = S_ISDIR(node->ours.is.mode), .was = { .mode = node->ours.is.mode } };
}

/* The host changed the file during the run; what it held before may have been kept. */
static struct base earlier_version(const struct ancestry *ancestry, const struct node *node)
{
	const struct workspace *workspace = ancestry->workspace;
	const struct census_text *text = census_text(workspace->census, node->path);
	if (!text)
		return host_as_base(node, false);
	struct base base = { .was = text->was, .digest = digest_of(&text->content) };
	base.known = baseline_keep_content(workspace->sandbox->dir, &text->content, &base.digest) == 0;
	return base;
}

static struct base base_from_run(const struct ancestry *ancestry, struct node *node)
{
	enum census_answer seen = census_ask(ancestry->workspace->census, node->path, &node->host.is);
	if (S_ISDIR(node->host.is.mode)) {
		struct base base = directory_base(node, ancestry->start);
		base.known = !node->displaced || S_ISDIR(node->ours.is.mode);
		return base;
	}

	/* A census that came after the directory's move took what it brought along for the old contents. */
	bool untouched = node->host.is.mode && !changed_since(node->host.is.ctime, ancestry->start);
	if (untouched && (seen == CENSUS_SAME || (seen == CENSUS_UNSEEN && !node->displaced)))
		return host_as_base(node, !node->displaced);
	struct base earlier = earlier_version(ancestry, node);
	return earlier.known || node->host.is.mode ? earlier : missing_base(ancestry, node, ancestry->start);
}

/*
 * The script's sandboxes have no baseline, and hold files synced long ago: only the order of the two
 * writes tells.
 */
static struct base base_from_times(const struct ancestry *ancestry, const struct node *node)
{
	if (!node->host.is.mode)
		return missing_base(ancestry, node, node->written);
	if (S_ISDIR(node->host.is.mode))
		return directory_base(node, node->written);
	return host_as_base(node, node->host.is.ctime <= node->written);
}

/*
 * A change of a directory's entries wipes out the sign of its move, which leaves only that its parent changed too.
 * That is too common to doubt every edit by, but enough to keep the whole directory from being deleted.
 */
static bool may_have_arrived(const struct node *node, int64_t start)
{
	bool hidden = node->ours.dir < 0 || node->opaque;
	return moved_since(&node->host.is, start) || (hidden && changed_since(node->host.is.ctime, start) &&
						      changed_since(node->parent->host.is.ctime, start));
}

static void inherit(const struct ancestry *ancestry, struct node *node)
{
	const struct node *parent = node->parent;
	bool by_parent = node->entry == LAYER_ABSENT || (parent->flattened && !S_ISREG(node->ours.is.mode));
	node->written = by_parent ? parent->written : node->ours.is.ctime;

	node->displaced = parent->displaced;
	if (!ancestry->in_run || !S_ISDIR(node->host.is.mode))
		return;
	enum census_answer seen = census_ask(ancestry->workspace->census, node->path, &node->host.is);
	node->displaced |=
		seen == CENSUS_DIFFERENT || (seen != CENSUS_SAME && may_have_arrived(node, ancestry->start));
}

int ancestry_find(struct ancestry *ancestry, struct node *node)
{
	inherit(ancestry, node);
	int found = baseline_find(&ancestry->baseline, node->path, &node->base);
	/* A directory that took a file's place hid that file, not what the host has put there since. */
	bool replaced_file = found > 0 ? !S_ISDIR(node->base.was.mode) : node->parent->outgrown;
	if (replaced_file && node->opaque && node->host.dir >= 0) {
		node->opaque = false;
		node->outgrown = true;
	}
	if (found)
		return found < 0 ? -1 : 0;

	const struct base *above = &node->parent->base;
	if (above->known && !S_ISDIR(above->was.mode))
		node->base = (struct base){ .known = true, .seeded = above->seeded, .implied = true };
	else if (ancestry->in_run)
		node->base = base_from_run(ancestry, node);
	else if (ancestry->baseline.file && !node->host.is.mode) /* Its directory was new, until an undo. */
		node->base = host_as_base(node, true);
	else if (ancestry->baseline.file && node->entry != LAYER_PRESENT) /* It came after its directory went. */
		node->base = host_as_base(node, false);
	else
		node->base = base_from_times(ancestry, node);
	return 0;
}

void ancestry_free(struct ancestry *ancestry)
{
	baseline_free(&ancestry->baseline);
}

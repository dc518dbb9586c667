#include "sync/files/three_way.h"

#include <errno.h>

#include "base/text.h"
#include "sync/files/textdiff.h"
#include "sync/secrets/compare.h"

static bool same_mode(mode_t a, mode_t b)
{
	return synced_mode(a) == synced_mode(b);
}

static int sides_agree(const struct node *node)
{
	const struct stat_data *ours = &node->ours.stat;
	if (!same_mode(ours->mode, node->host.stat.mode))
		return 0;
	if (!ours->mode || S_ISDIR(ours->mode))
		return 1;
	if (ours->size != node->host.stat.size)
		return 0;
	return content_same(walk_entry(node, &node->ours), walk_entry(node, &node->host));
}

static int equals_base(const struct node *node, const struct side *side)
{
	const struct base *base = &node->base;
	mode_t mode = side->stat.mode;
	if (!same_mode(mode, base->stat.mode))
		return 0;
	if (!S_ISREG(mode) && !S_ISLNK(mode))
		return 1;
	if (side == &node->host && stat_data_is_unchanged(&side->stat, &base->stat))
		return 1;

	if (side == &node->ours && (base->from_head || base->synced || base->behind) &&
	    !*base->digest.hex) /* It is too large for a digest. */
		return side->stat.size == base->stat.size && side->stat.mtime == base->stat.mtime;
	struct digest digest;
	if (side->stat.size != base->stat.size || !*base->digest.hex)
		return 0;
	return content_digest_entry(walk_entry(node, side), &digest) < 0 ? -1 : streq(digest.hex, base->digest.hex);
}

bool three_way_both_changed(const struct node *node)
{
	return node->base.known && equals_base(node, &node->host) == 0 && equals_base(node, &node->ours) == 0;
}

static int compare_directory(const struct node *node)
{
	const struct base *base = &node->base;
	bool was_directory = base->known && S_ISDIR(base->stat.mode);
	if (!node->host.stat.mode)
		return was_directory                     ? OUTCOME_CONTAINER
		       : base->known && !base->stat.mode ? OUTCOME_CLEAN
							 : OUTCOME_CONFLICT;
	if (!was_directory || same_mode(node->ours.stat.mode, base->stat.mode))
		return OUTCOME_NONE;
	return same_mode(node->host.stat.mode, base->stat.mode) ? OUTCOME_CLEAN : OUTCOME_CONFLICT;
}

int three_way_compare(const struct workspace *workspace, const struct node *node, struct merged_file *merged)
{
	mode_t ours = node->ours.stat.mode;
	mode_t host = node->host.stat.mode;
	int same = node->unseen ? 1 : sides_agree(node);
	if (same)
		return same < 0 ? -1 : OUTCOME_NONE;
	int outcome = compare_redacted(workspace, node, merged);
	if (outcome != NOT_REDACTED)
		return outcome;
	if (S_ISDIR(ours) && (!host || S_ISDIR(host)))
		return compare_directory(node);
	if (!node->base.known)
		return OUTCOME_CONFLICT;

	same = equals_base(node, &node->host);
	if (same)
		return same < 0 ? -1 : OUTCOME_CLEAN;
	/* A deletion or a directory is kept even if it equals its base, or the host's file would return. */
	bool was_given = node->base.from_head ? node->entry == LAYER_WHITEOUT
					      : (node->base.synced || node->base.behind) && !ours;
	same = (ours && !S_ISDIR(ours)) || was_given ? equals_base(node, &node->ours) : 0;
	if (same)
		return same < 0 ? -1 : OUTCOME_NONE;
	return S_ISREG(ours) && S_ISREG(host) && S_ISREG(node->base.stat.mode) ? OUTCOME_BOTH : OUTCOME_CONFLICT;
}

static bool is_base(const struct node *node, const struct buf *content)
{
	return streq(content_digest(content).hex, node->base.digest.hex);
}

/* Returns OUTCOME_CLEAN or OUTCOME_CONFLICT. */
static int merge_contents(const struct workspace *workspace, const struct node *node, const struct buf *host,
			  const struct buf *ours, struct merged_file *merged, struct error *err)
{
	const struct buf *only = buf_equal(host, ours) || is_base(node, host) ? ours
				 : is_base(node, ours)                        ? host
									      : NULL;
	if (only) {
		buf_add(&merged->content, only->data, only->len);
		merged->has_content = true;
		return OUTCOME_CLEAN;
	}
	AUTO(buf) base = { 0 };
	if (!content_is_text(host) || !content_is_text(ours) ||
	    baseline_load_content(workspace->sandbox->dir, &node->base.digest, &base) < 0 ||
	    !content_is_text(&base))
		return OUTCOME_CONFLICT;
	int clean = textdiff_merge(&base, host, ours, &merged->content, err);
	int made = clean ? clean
			 : textdiff_merge_with(CONFLICT_TAKES_SANDBOX, &base, host, ours, &merged->content, err);
	merged->has_content = made > 0;
	return made < 0 ? -1 : clean ? OUTCOME_CLEAN : OUTCOME_CONFLICT;
}

int three_way_merge(const struct workspace *workspace, const struct node *node, struct merged_file *merged,
		    struct error *err)
{
	merged->mode = three_way_mode(node->base.stat.mode, node->host.stat.mode, node->ours.stat.mode);

	AUTO(buf) host = { 0 };
	AUTO(buf) ours = { 0 };
	if (content_load(walk_entry(node, &node->host), &host) < 0 ||
	    content_load(walk_entry(node, &node->ours), &ours) < 0)
		return OUTCOME_CONFLICT;
	int result = merge_contents(workspace, node, &host, &ours, merged, err);
	if (result != OUTCOME_CLEAN)
		return result;
	return buf_equal(&merged->content, &host) && same_mode(merged->mode, node->host.stat.mode) ? OUTCOME_NONE
												   : OUTCOME_CLEAN;
}

void merged_file_free(struct merged_file *merged)
{
	buf_free(&merged->content);
	replace_text(&merged->left_names, NULL);
}

/*
 * Visits every path that a layer holds or hides, together with the project's entry for it, in path_compare() order.
 * A directory of the project is listed only where the layer hides it, so the cost follows the changes.
 */
#pragma once

#include "sync/files/baseline.h"
#include "sync/files/pending.h"

/* One of the two trees at a path. */
struct side {
	int parent; /* -1 if this tree lacks the directory */
	int dir;    /* the entry itself while it is a directory; else -1 */
	struct stat_data stat;
};

struct node {
	struct node *parent; /* NULL for the project itself, which is not visited */
	const char *path;    /* valid during a visit, not across its children */
	const char *name;
	size_t depth;           /* how many components path has */
	enum layer_entry entry; /* ABSENT: a deleted or opaque directory above hides the host's entry */
	struct side ours;       /* the sandbox */
	struct side host;
	bool opaque;

	/* For the visitor. */
	struct base base;
	int64_t written;     /* when the sandbox wrote the path, as far as its ctime shows */
	bool was_opaque;     /* normalizing has replaced its opaque mark with whiteouts */
	bool stale_opaque;   /* it is marked opaque, but no longer counts as such */
	bool maybe_replaced; /* the host may have put another directory here during the run */
	bool unseen;         /* the host made its entry below an opaque directory, so the sandbox never saw it */
	bool has_host_rules; /* host_rules_match_deleted() has visited it */
	int outcome;         /* an enum outcome */
	size_t mark;         /* the length of the visitor's output before this node */
};

enum { WALK_SKIP, WALK_DESCEND };

/* Both return -1 with errno set on failure. leave follows the children of each node that enter descended into. */
struct visitor {
	int (*enter)(void *context, struct node *node);
	int (*leave)(void *context, struct node *node);
	void *context;
	const char *task;
};

/* Paths that vanish meanwhile, as they do under a running sandbox, are skipped. */
int walk_layer(const struct workspace *workspace, const struct visitor *visitor, struct error *err);

/* Whether it is a directory whose contents lie deeper than TREE_DEPTH_LIMIT. The walk does not visit those. */
static inline bool walk_is_too_deep(const struct node *node)
{
	return node->depth >= TREE_DEPTH_LIMIT && (node->ours.dir >= 0 || node->host.dir >= 0);
}

/* In a copy of a running sandbox, whether the entry only stands for one that was left out. */
static inline bool walk_is_left_out(const struct workspace *workspace, const struct node *node)
{
	return strv_has_sorted(&workspace->sandbox->left_out, node->path);
}

bool walk_is_hidden(const struct workspace *workspace, const struct node *node);

static inline struct dir_entry walk_entry(const struct node *node, const struct side *side)
{
	return (struct dir_entry){ side->parent, node->name, side->stat.mode };
}

#include "sync/files/walk.h"

#include <errno.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "state/hide_patterns.h"

struct walk {
	const struct workspace *workspace;
	const struct visitor *visitor;
	enum engine engine;
	struct buf path;
	struct error *err;
};

static int visit_children(struct walk *walk, struct node *parent);

static void node_free(struct node *node)
{
	close_fd(&node->ours.dir);
	close_fd(&node->host.dir);
}

static int open_side(struct side *side, const char *name, const struct stat *status)
{
	side->stat = stat_data_of(status);
	return S_ISDIR(status->st_mode) && (side->dir = dir_open(side->parent, name)) < 0 ? -1 : 0;
}

static int examine(const struct walk *walk, struct node *node)
{
	struct stat ours;
	struct stat host;
	int entry = layer_stat(walk->engine, node->ours.parent, node->name, &ours);
	if (entry < 0 || file_status(node->host.parent, node->name, &host) < 0 ||
	    open_side(&node->ours, node->name, &ours) < 0 || open_side(&node->host, node->name, &host) < 0)
		return -1;
	node->entry = (enum layer_entry)entry;
	/* The files of a copy never change, and their ctime moves whenever another copy links to them. */
	if (walk->workspace->sandbox->original)
		node->ours.stat.ctime = 0;

	int opaque = node->ours.dir < 0
			     ? 0
			     : layer_is_opaque(walk->engine, node->ours.parent, node->name, node->ours.dir);
	node->opaque = opaque > 0 || (node->ours.dir >= 0 && node->parent->opaque);
	return opaque < 0 ? -1 : 0;
}

static bool hides_host(const struct node *node)
{
	return node->opaque || node->ours.dir < 0;
}

static int fail_at(struct walk *walk)
{
	const struct sandbox *sandbox = walk->workspace->sandbox;
	if (!sandbox->locked && (errno == ENOENT || errno == ENOTDIR || errno == ELOOP || errno == ESTALE))
		return 0;
	if (errno == EBADMSG)
		return baseline_fail(sandbox->path, walk->err);
	return fail_errno(walk->err, "%s: cannot examine %s", sandbox->label,
			  walk->path.len ? walk->path.data : ".");
}

static int visit(struct walk *walk, struct node *parent, const char *name)
{
	const struct visitor *visitor = walk->visitor;
	AUTO(node)
	node = { .parent = parent,
		 .path = walk->path.data,
		 .name = name,
		 .depth = parent->depth + 1,
		 .ours = { .parent = parent->ours.dir, .dir = -1 },
		 .host = { .parent = parent->host.dir, .dir = -1 } };
	progress_step(walk->workspace->report);
	if (examine(walk, &node) < 0)
		return fail_at(walk);
	if (node.entry == LAYER_ABSENT && !hides_host(parent))
		return 0;

	int next = visitor->enter(visitor->context, &node);
	if (next != WALK_DESCEND)
		return next < 0 ? fail_at(walk) : 0;
	if (visit_children(walk, &node) < 0)
		return -1;
	node.path = walk->path.data;
	return visitor->leave(visitor->context, &node) < 0 ? fail_at(walk) : 0;
}

static int list_children(const struct walk *walk, const struct node *parent, struct strv *names)
{
	if (parent->ours.dir >= 0 && layer_list(walk->engine, parent->ours.dir, names) < 0)
		return -1;
	return parent->host.dir >= 0 && hides_host(parent) ? dir_list(parent->host.dir, names) : 0;
}

static int visit_children(struct walk *walk, struct node *parent)
{
	AUTO(strv) names = { 0 };
	if (walk_is_too_deep(parent))
		return 0;
	if (list_children(walk, parent, &names) < 0)
		return fail_at(walk);

	vec_each(name, &names) {
		if ((name > names.items && streq(name[-1], *name)) ||
		    (parent->ours.dir >= 0 && !layer_can_hold(walk->engine, *name)))
			continue;
		size_t before = path_push(&walk->path, *name);
		if (visit(walk, parent, *name) < 0)
			return -1;
		buf_truncate(&walk->path, before);
	}
	return 0;
}

int walk_layer(const struct workspace *workspace, const struct visitor *visitor, struct error *err)
{
	struct stat project;
	if (workspace->upper < 0)
		return 0;
	if (fstat(workspace->project, &project) < 0)
		return fail_errno(err, "cannot examine %s", workspace->sandbox->label);

	struct walk walk = { workspace, visitor, workspace->sandbox->engine, { 0 }, err };
	struct node root = { .path = "",
			     .ours = { .dir = workspace->upper },
			     .host = { .dir = workspace->project, .stat = stat_data_of(&project) },
			     .base = { .known = true, .stat = stat_data_of(&project) } };
	progress_begin(workspace->report, visitor->task);
	int result = visit_children(&walk, &root);
	progress_end(workspace->report);
	buf_free(&walk.path);
	return result;
}

bool walk_is_hidden(const struct workspace *workspace, const struct node *node)
{
	return hidden_covers(&workspace->sandbox->hidden, node->path, node->host.dir >= 0 || node->ours.dir >= 0);
}

#include "sync/ignored/rebuildable.h"

#include "base/pattern.h"
#include "base/sys/file.h"
#include "base/text.h"
#include "config/embedded.h"
#include "sync/files/walk.h"

struct check {
	struct changes *changes;
	struct strv kinds;
	struct change *ignored; /* the one that the walk has come to last */
	bool is_known_kind;     /* by its own name */
};

static void check_free(struct check *check)
{
	strv_free(&check->kinds);
}

static bool is_work(const struct check *check, const struct node *node)
{
	if (streq(node->name, ".git") || walk_is_too_deep(node))
		return true;
	if (node->ours.dir >= 0)
		return node->host.dir >= 0 && file_exists(node->host.dir, ".git");
	const char *top = check->ignored->path;
	return !check->is_known_kind && !patterns_cover(&check->kinds, node->path + (path_name(top) - top), false);
}

static int enter(void *context, struct node *node)
{
	struct check *check = context;
	if (!node->ours.stat.mode)
		return WALK_SKIP;
	struct change *change = changes_find(check->changes, node->path);
	if (change && change->ignored_by) {
		check->ignored = change;
		check->is_known_kind = change->rebuildable;
		change->rebuildable = true;
	}
	if (check->ignored && path_within(node->path, check->ignored->path)) {
		if (!check->ignored->rebuildable || is_work(check, node)) {
			check->ignored->rebuildable = false;
			return WALK_SKIP;
		}
	}
	return node->ours.dir >= 0 ? WALK_DESCEND : WALK_SKIP;
}

static int leave(void *context, struct node *node)
{
	return 0;
}

int rebuildable_check(struct pending *layer, struct error *err)
{
	AUTO(check) check = { &layer->changes };
	if (!layer->changes.ignored.len)
		return 0;
	shipped_lines(shipped_rebuildable, &check.kinds);
	return walk_layer(&layer->workspace, &(struct visitor){ enter, leave, &check, "looking for work" }, err);
}

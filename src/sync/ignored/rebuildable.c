#include "sync/ignored/rebuildable.h"

#include "base/pattern.h"
#include "base/sys/file.h"
#include "base/text.h"
#include "config/embedded.h"
#include "sync/files/journal.h"
#include "sync/files/walk.h"

struct check {
	struct changes *changes;
	struct strv kinds;
	struct strv deleted;    /* sorted; the stamps of the host's files that the last sync deleted */
	struct change *ignored; /* the one that the walk has come to last */
	bool is_known_kind;     /* by its own name */
};

static void check_free(struct check *check)
{
	strv_free(&check->kinds);
	strv_free(&check->deleted);
}

/* What a file keeps when it is moved, and no build gives to another. */
static char *stamp_of(const struct stat_data *file)
{
	return xasprintf("%jd %jd", (intmax_t)file->size, (intmax_t)file->mtime);
}

static void list_deleted(const struct workspace *workspace, struct strv *stamps)
{
	AUTO(journal) last = JOURNAL_INIT;
	if (journal_load(&last, workspace, JOURNAL_DONE) <= 0 || last.phase != PHASE_APPLIED)
		return;
	vec_each(step, &last.steps)
		if (S_ISREG(step->host.mode) && step->host.size && !S_ISREG(step->ours.mode))
			strv_take(stamps, stamp_of(&step->host));
	strv_sort(stamps);
}

static bool was_moved_here(const struct check *check, const struct node *node)
{
	AUTO_FREE char *stamp = check->deleted.len ? stamp_of(&node->ours.stat) : NULL;
	return stamp && strv_has_sorted(&check->deleted, stamp);
}

static bool is_work(const struct check *check, const struct node *node)
{
	if (streq(node->name, ".git") || walk_is_too_deep(node))
		return true;
	if (node->ours.dir >= 0)
		return node->host.dir >= 0 && file_exists(node->host.dir, ".git");
	if (was_moved_here(check, node))
		return true;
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
	list_deleted(&layer->workspace, &check.deleted);
	return walk_layer(&layer->workspace, &(struct visitor){ enter, leave, &check, "looking for work" }, err);
}

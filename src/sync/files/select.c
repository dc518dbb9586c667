#include "sync/files/select.h"

#include "base/path.h"
#include "base/pattern.h"

static bool any_below(const struct changes *changes, const struct change *change, bool chosen)
{
	const struct change *end = changes_skip_below(changes, change);
	for (const struct change *below = change + 1; below < end; below++)
		if (below->chosen == chosen)
			return true;
	return false;
}

void select_by_patterns(struct changes *changes, const struct strv *exclude, const struct strv *only)
{
	if (!exclude->len && !only->len)
		return;
	/* In reverse, so that a new directory is visited after its contents. */
	vec_each_reverse(change, changes) {
		bool is_dir = S_ISDIR(change_mode(change));
		change->chosen = !only->len || patterns_cover(only, change->path, is_dir) ||
				 (change_makes_directory(change) && any_below(changes, change, true));
		change->chosen = change->chosen && !patterns_cover(exclude, change->path, is_dir);
		change->excluded = !change->chosen;
	}
}

void select_by_paths(struct changes *changes, const struct strv *paths)
{
	for (size_t i = 0; paths->len && i < changes->len; i++) {
		struct change *change = &changes->items[i];
		bool is_wanted = path_within_any(change->path, paths);
		for (size_t j = 0; change_makes_directory(change) && j < paths->len; j++)
			is_wanted |= path_within(paths->items[j], change->path);
		change->excluded |= !is_wanted;
	}
}

void select_permitted(struct changes *changes, struct permissions permissions)
{
	vec_each(change, changes)
		change->chosen = !change->excluded && !change->left_out &&
				 (!change->conflict || permissions.conflicts) &&
				 (!change->held || permissions.held) && (!change->waiting || permissions.waiting) &&
				 (!change->ignored || permissions.ignored);
}

static void deselect_below(const struct changes *changes, struct change *change)
{
	const struct change *end = changes_skip_below(changes, change);
	for (struct change *below = change + 1; below < end; below++)
		below->chosen = false;
}

/* Whether everything in a new directory is held, waiting or in conflict, so that there is no point in making it. */
static bool holds_only_refusals(const struct changes *changes, const struct change *change)
{
	const struct change *end = changes_skip_below(changes, change);
	bool refused = change->container;
	for (const struct change *below = change + 1; below < end; below++) {
		if (below->chosen)
			return false;
		refused |= !below->excluded;
	}
	return refused;
}

void select_consistent(struct changes *changes)
{
	vec_each_reverse(change, changes) {
		if (change_removes_directory(change) && any_below(changes, change, false))
			change->chosen = false;
		if (change_makes_directory(change) && !change->host.mode && holds_only_refusals(changes, change))
			change->chosen = false;
		if (change_makes_directory(change) && !change->chosen)
			deselect_below(changes, change);
	}
}

void select_discardable(struct changes *changes)
{
	vec_each_reverse(change, changes) {
		bool depends_on_contents = change_makes_directory(change) || change_removes_directory(change);
		if (depends_on_contents && any_below(changes, change, false))
			change->chosen = false;
		if (change_removes_directory(change) && change->ours.mode && !change->chosen)
			deselect_below(changes, change);
	}
}

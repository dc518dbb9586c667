#include "sync/reviewed/stale.h"

#include "base/escape.h"
#include "base/sys/file.h"
#include "base/text.h"
#include "state/reviews.h"
#include "sync/reviewed/record.h"

/* A commit is known by the start of its id, and its subject. */
static char *describe(const char *key, const char *value)
{
	enum { SHORT_ID = 7 };
	const char *id = strrchr(key, ' ');
	size_t before = id ? (size_t)(id - key) : 0;
	bool is_commit =
		before >= strlen("commit") && text_after(id - strlen("commit"), "commit ") && git_is_id(id + 1);
	return is_commit ? xasprintf("%.*s %s", (int)before + 1 + SHORT_ID, key, value) : xstrdup(key);
}

/* Whether the layer still has the path, and it is no news that this sync does not look at it. */
static bool is_passed_over(const struct project *project, const struct seen_item *seen, const char *path)
{
	if (changes_find_ignored(&project->files.changes, path))
		return seen->may_be_ignored;
	return file_exists(project->files.workspace.upper, path);
}

static bool has_same_conflict(const struct review_record *record, const struct review_item *item)
{
	AUTO_FREE char *stamp = review_stamp_of_conflict(item);
	return streq(review_record_find(record, item->key)->conflict, stamp);
}

static void add_vanished(const struct project *project, const struct seen_item *seen, struct strv *lines)
{
	const char *path = text_after(seen->key, "/");
	if (seen_item_is_left_out(seen, project) || (path && is_passed_over(project, seen, path)))
		return;
	strv_take(lines, path ? escape_path(path) : describe(seen->key, seen->value));
}

bool review_find_difference(const struct project *project, struct review_difference *difference)
{
	AUTO(review_record) record = { 0 };
	AUTO(review_items) items = { 0 };
	if (!review_record_load(&record, project, REVIEW_ON_TERMINAL))
		return false;
	AUTO(digests) digests = digests_of(project);
	review_items_list(&items, project, ITEMS_ALL);
	vec_each(item, &items) {
		if (item->excluded)
			continue;
		bool is_same = review_record_covers(&record, item, &digests) && has_same_conflict(&record, item);
		if (is_same && item->change)
			vec_push(&difference->same, item->change);
		else if (item->change)
			difference->changes++;
		else if (!is_same)
			strv_take(&difference->of_git, describe(item->key, item->value));
	}
	vec_each(seen, &record.seen)
		if (!seen->may_vanish && !review_items_find(&items, seen->key))
			add_vanished(project, seen, &difference->vanished);
	return difference->changes || difference->of_git.len || difference->vanished.len;
}

void review_difference_free(struct review_difference *difference)
{
	free(difference->same.items);
	strv_free(&difference->of_git);
	strv_free(&difference->vanished);
}

#include "sync/reviewed/remember.h"

#include <sys/param.h>

#include "state/reviews.h"
#include "sync/git/sync.h"
#include "sync/review.h"
#include "sync/reviewed/record.h"

/* What one record may read, in bytes. To open a file costs about as much as to hash a page. */
enum { READ_BUDGET = 8 << 20, LEAST_COST = 4096 };

struct recorder {
	struct digests digests;
	int64_t budget;
};

static void recorder_free(struct recorder *self)
{
	digests_free(&self->digests);
}

/* Where stat data is never to be trusted, there is no other way than to read all. */
static struct digest digest_if_cheap(struct recorder *self, const struct review_item *item)
{
	struct digest digest = digests_peek(&self->digests, item->change);
	int64_t cost = MAX(item->change->ours.size, LEAST_COST);
	if (*digest.hex || (cost > self->budget && self->digests.stamps_every_write))
		return digest;
	self->budget -= MIN(cost, self->budget);
	return digests_get(&self->digests, item->layer, item->change, SIDE_OURS);
}

static void add_item(struct recorder *self, const struct review_item *item, struct buf *out)
{
	const struct change *change = item->change;
	bool is_file = change && has_contents(change->ours.mode);
	struct digest digest = is_file ? digest_if_cheap(self, item) : (struct digest){ "" };
	AUTO_FREE char *stamp = is_file && digests_can_trust_stat(&self->digests, change, SIDE_OURS)
					? review_stamp_of(change)
					: NULL;
	const struct project *project = self->digests.project;
	AUTO_FREE char *conflict = review_stamp_of_conflict(item);
	seen_item_format(&(struct seen_item){ item->key, item->value, stamp ? stamp : "", digest.hex, conflict,
					      .may_be_ignored = project->policy->sync_ignored ||
								project->ignoring.taken.len },
			 out);
}

static int write_record(struct recorder *self, const char *name, enum item_choice choice)
{
	const struct project *project = self->digests.project;
	AUTO(review_record) earlier = { 0 };
	AUTO(review_items) items = { 0 };
	AUTO(buf) text = { 0 };
	bool exists = review_record_load(&earlier, project, name);
	review_items_list(&items, project, choice);
	self->budget = READ_BUDGET;
	vec_each(item, &items)
		if (!item->excluded)
			add_item(self, item, &text);
	vec_each(seen, &earlier.seen) {
		const struct review_item *item = review_items_find(&items, seen->key);
		if (item ? item->excluded : seen_item_is_left_out(seen, project))
			seen_item_format(seen, &text);
	}
	if (exists && text.len == earlier.text.len &&
	    memcmp(buf_text(&text), buf_text(&earlier.text), text.len) == 0)
		return reviews_touch(&project->files.sandbox, name);
	return reviews_write(&project->files.sandbox, name, text.data, text.len);
}

int review_remember(const struct project *project, bool on_terminal, struct error *err)
{
	if (project->files.sandbox.dir < 0)
		return 0;
	AUTO(recorder) self = { digests_of(project) };
	if (write_record(&self, REVIEW_LATEST, ITEMS_HELD_OR_OF_GIT) < 0 ||
	    (on_terminal && write_record(&self, REVIEW_ON_TERMINAL, ITEMS_ALL) < 0))
		return fail_errno(err, "cannot record the review of %s", project->files.sandbox.label);
	return 0;
}

static void strike_out(const struct project *project, const char *name, const struct strv *keys)
{
	AUTO(review_record) record = { 0 };
	AUTO(buf) text = { 0 };
	if (!review_record_load(&record, project, name))
		return;
	vec_each(seen, &record.seen)
		if (!strv_has_sorted(keys, seen->key))
			seen_item_format(seen, &text);
	reviews_write(&project->files.sandbox, name, text.data, text.len);
}

void review_forget_held(const struct project *project)
{
	if (reviews_have(&project->files.sandbox, REVIEW_LATEST))
		reviews_write(&project->files.sandbox, REVIEW_LATEST, "", 0);
}

void review_forget_changed(const struct project *project)
{
	AUTO(strv) keys = { 0 };
	project_each_layer(layer, project) {
		AUTO(cursor) upper = CURSOR(layer->workspace.upper);
		vec_each(change, &layer->changes) {
			const struct stat_data *ours = &change->ours;
			if (!change_is_shown(change) || !has_contents(ours->mode) ||
			    digests_entry_is_as_scanned(content_entry(&upper, change->path, ours->mode), ours))
				continue;
			AUTO(review_item) item = review_item_of_change(project, layer, change);
			strv_add(&keys, item.key);
		}
	}
	strv_sort(&keys);
	for (const char *const *name = ARGV(REVIEW_LATEST, REVIEW_ON_TERMINAL); keys.len && *name; name++)
		strike_out(project, *name, &keys);
}

static void allow_vanishing(const struct project *project, const struct review_items *left)
{
	AUTO(review_record) record = { 0 };
	AUTO(buf) text = { 0 };
	if (!review_record_load(&record, project, REVIEW_ON_TERMINAL))
		return;
	vec_each(seen, &record.seen) {
		const struct review_item *item = review_items_find(left, seen->key);
		seen->may_vanish |= !item || !item->change || item->change->waiting || item->change->conflict;
		seen_item_format(seen, &text);
	}
	reviews_write(&project->files.sandbox, REVIEW_ON_TERMINAL, text.data, text.len);
}

void review_remember_sync(struct project *project, struct owner *owner)
{
	const struct sandbox *sandbox = &project->files.sandbox;
	AUTO(error) unreadable = { 0 };
	AUTO(review_items) left = { 0 };
	if (project->policy->dry_run)
		return;
	if (git_sync_has_chosen(project))
		reviews_drop_set_aside(sandbox);
	if (!reviews_have(sandbox, REVIEW_LATEST) && !reviews_have(sandbox, REVIEW_ON_TERMINAL))
		return;
	if (project_open(project, owner, project->files.workspace.report, &unreadable) < 0 ||
	    review_project(project, &unreadable) < 0)
		return;
	review_items_list(&left, project, ITEMS_ALL);
	/* A quiet hold stays pending for good, and would keep the review alive as long. */
	bool any_left = false;
	vec_each(item, &left)
		any_left |= !item->change || !item->change->held_quietly;
	if (any_left)
		allow_vanishing(project, &left);
	else
		reviews_set_aside(sandbox);
}

#include "sync/reviewed/stale.h"

#include "state/reviews.h"
#include "sync/held/commits.h"
#include "sync/reviewed/record.h"

struct checker {
	struct project *project;
	bool with_files;
	struct review_record record;
	struct review_items items;
	struct digests digests;
};

static void checker_free(struct checker *self)
{
	review_record_free(&self->record);
	review_items_free(&self->items);
	digests_free(&self->digests);
}

/* Frees key. */
static bool is_unseen(struct checker *self, char *key)
{
	const struct review_item *item = review_items_find(&self->items, key);
	free(key);
	return item && !review_record_covers(&self->record, item, &self->digests);
}

/*
 * Adds the update's unseen commits, and then their total, since a merge can hide a change from each. That starts
 * from the newest commit that was seen, or else from start. Either of update and start may be NULL.
 */
static void add_commits(struct checker *self, const struct repository *repository, const struct ref_update *update,
			const char *tip, const char *start, struct buf *lines)
{
	for (size_t i = update ? update->commits.len : 0; i > 0; i--) {
		const struct commit *commit = &update->commits.items[i - 1];
		if (is_unseen(self, review_key_of_commit(repository, commit)))
			buf_printf(lines, "%s\n", commit->id);
		else
			start = commit->id;
	}
	if (tip && start)
		buf_printf(lines, "%s %s\n", tip, start);
}

static void check_staged(struct checker *self, const struct repository *repository, const struct checkout *checkout,
			 char **reason)
{
	AUTO(index_diff) staged = { 0 };
	AUTO(index_diff) unseen = { 0 };
	AUTO_FREE char *why = NULL;
	review_list_staged(self->project, repository, checkout, &staged);
	vec_each(entry, &staged)
		if (is_unseen(self, review_key_of_entry(checkout, entry->path)))
			index_diff_add(&unseen, entry->path, entry->old, entry->new);
	const struct index_diff_entry *held = held_commits_find(self->project, repository, &unseen, &why);
	if (held)
		set_reason_once(reason, "the index has %s, which is held: %s", held->path, why);
}

static int find_reason(struct checker *self, const struct repository *repository, char **reason, struct error *err)
{
	AUTO(buf) commits = { 0 };
	AUTO(buf) tips = { 0 };
	vec_each(update, &repository->updates) {
		if (update->refused || !update->new || !is_unseen(self, review_key_of_update(repository, update)))
			continue;
		if (ref_update_is_branch(update))
			add_commits(self, repository, update, update->new, update->blocked ? NULL : update->old,
				    &commits);
		else if (self->with_files)
			buf_printf(&tips, "%s\n", update->new);
	}
	vec_each(checkout, &repository->checkouts) {
		if (checkout->moves && !checkout->blocked && is_unseen(self, review_key_of_head(checkout)))
			add_commits(self, repository, repository_head_update(repository, &checkout->ours),
				    checkout->ours.id, checkout->host.id, &commits);
		if (self->with_files)
			check_staged(self, repository, checkout, reason);
	}
	if (held_commits_check(self->project, repository, &commits, reason, err) < 0)
		return -1;
	return held_commits_check_new(self->project, repository, &tips, reason, err);
}

/* Without its commits, their files would look like edits of the user's. */
static void refuse_repository(struct project *project, struct repository *repository, const char *reason)
{
	project->has_unseen = true;
	repository->held_unseen = changes_note(&project->files.changes, "%s", reason);
	vec_each(checkout, &repository->checkouts)
		vec_each(entry, &checkout->committed) {
			struct change *change = checkout_change(checkout, &project->files, entry->path);
			if (change && !change->waiting && !change_keeps_directory(change))
				change->waiting = "its commit has to be reviewed first";
		}
}

/* A new repository is synced as files, and some of those alone would make a broken one. */
static void refuse_whole(const struct repository *repository)
{
	struct changes *changes = &repository->layer->changes;
	struct change *top = changes_find(changes, repository->dir);
	const struct change *end = top ? changes_skip_below(changes, top) : NULL;
	for (const struct change *below = top; below != end && !top->waiting; below++)
		top->waiting = below->waiting;
}

static int refuse(struct project *project, bool with_files, struct error *err)
{
	AUTO(checker) self = { project, with_files, .digests = digests_of(project) };
	if (!review_record_load(&self.record, project, REVIEW_LATEST))
		return 0;

	review_items_list(&self.items, project, with_files ? ITEMS_HELD_OR_OF_GIT : ITEMS_OF_GIT);
	vec_each(item, &self.items)
		if (item->change && !item->excluded && !review_record_covers(&self.record, item, &self.digests)) {
			item->change->waiting = "it is newer than the last review";
			project->has_unseen |= !item->change->held_quietly;
		}
	vec_each(repository, &project->new_repositories)
		refuse_whole(repository);
	vec_each(repository, &project->repositories) {
		AUTO_FREE char *reason = NULL;
		if (repository_is_shown(repository) && find_reason(&self, repository, &reason, err) < 0)
			return fail_context(err, "%s", repository->git.dir);
		if (reason)
			refuse_repository(project, repository, reason);
	}
	return 0;
}

/* Under --sync-risky no commit counts as held, so they are judged as without it. */
int review_refuse_unseen(struct project *project, bool with_files, struct error *err)
{
	const struct policy *asked = project->policy;
	struct policy strict = *asked;
	strict.sync_risky = false;
	project->policy = &strict;
	int result = refuse(project, with_files, err);
	project->policy = asked;
	return result;
}

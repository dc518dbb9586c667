#include "sync/git/sync.h"

#include "base/path.h"
#include "base/text.h"
#include "sync/git/import_branch.h"
#include "sync/git/index_merge.h"
#include "sync/git/objects.h"
#include "sync/git/reflog.h"
#include "sync/held/commits.h"
#include "sync/kept/worktrees.h"

bool git_sync_is_excluded(const struct project *project, const struct repository *repository)
{
	vec_each(checkout, &repository->checkouts)
		for (size_t i = 0; i < checkout->committed.len; i++) {
			const struct change *change =
				checkout_change(checkout, &project->files, checkout->committed.items[i].path);
			if (change && (change->excluded || change->partial))
				return true;
		}
	return repository->excluded;
}

static void choose_git_files(struct project *project, const struct repository *repository, bool chosen)
{
	vec_each(change, &repository->layer->changes)
		if (repository_owns(&project->repositories, repository, change))
			change->chosen = chosen;
}

/* Chooses or deselects a ref's file and its log. If they stay in the layer, so do the directories above them. */
static void choose_ref(const struct repository *repository, const char *dir, const char *ref, bool chosen)
{
	for (int is_log = 0; is_log <= 1; is_log++) {
		AUTO_FREE char *name = path_join(is_log ? "logs" : "", ref);
		for (; *name; replace_text(&name, chosen ? xstrdup("") : path_parent(name))) {
			AUTO_FREE char *path = path_join(dir, name);
			struct change *change = changes_find(&repository->layer->changes, path);
			if (change && change->internal)
				change->chosen = chosen;
		}
	}
}

/*
 * A ref that reached the host leaves the layer even if the rest stays. Otherwise normalizing would drop it as
 * identical, so that --undo could not restore it, or it would reappear once the host deleted its own.
 */
static void choose_applied_refs(const struct repository *repository)
{
	vec_each(update, &repository->updates)
		if (!streq(update->ref, "HEAD") && !repository_stays_on(repository, update->ref) &&
		    (update->applied || (update->refused && update->new) ||
		     (update->import_branch && !repository_worked_in(repository, update))))
			choose_ref(repository, repository->dir, update->ref, true);
	vec_each(checkout, &repository->checkouts)
		if (checkout->applied && checkout->moves)
			choose_ref(repository, checkout->dir, "HEAD", true);
}

/*
 * Deselects all that the kept work trees need. With is_packed, objects_keep() has put their objects into a new
 * pack, which replaces its earlier packs, and in a discard all other objects.
 */
static void keep_for_work_trees(const struct repository *repository, bool is_packed)
{
	vec_each(checkout, &repository->checkouts)
		is_packed &= !(checkout->kept_at && checkout->unmerged);
	vec_each(change, &repository->layer->changes) {
		const char *rest = path_below(change->path, repository->dir);
		bool is_replaced = rest && is_packed && gitdir_role(rest) == ROLE_OBJECTS &&
				   (repository->discarded || text_after(path_name(rest), KEPT_PACK));
		if (rest && change->internal && !is_replaced && worktrees_need(repository, change))
			change->chosen = false;
	}
	vec_each(update, &repository->updates)
		if (!update->applied && worktrees_use(repository, update->ref))
			choose_ref(repository, repository->dir, update->ref, false);
}

/* This and apply_checkout() return 1 if nothing of it stays pending. */
static int apply_update(struct project *project, struct repository *repository, struct ref_update *update,
			struct ref_transaction *transaction, struct error *err)
{
	if (update->refused && update->new && !ref_update_is_branch(update)) {
		AUTO_FREE char *name = import_keep_object(project, repository, update->new, transaction);
		replace_text(&update->refused, xasprintf("%s; the sandbox's is kept as %s", update->refused, name));
	}
	if (update->refused)
		return 1;
	if (update->held)
		return 0;
	if (update->blocked)
		return import_to_branch(project, repository, update, transaction, err);

	update->applied = true;
	if (streq(update->ref, STASH_REF)) {
		ref_transaction_add(transaction, TRANSACTION_STASH, repository_git(repository),
				    update->commits.items->subject, update->old, update->new);
		return 1;
	}
	const struct checkout *worked_in = repository_worked_in(repository, update);
	if (worked_in && worked_in->blocked) {
		import_add_record(project, repository, update, update->new);
		if (import_find_uncommitted(project, worked_in, update, update->new, err) < 0)
			return -1;
	}
	/* The ref is moved from its work tree, so that git logs the move for HEAD too. */
	const struct checkout *checked_out = repository_checked_out_in(repository, update);
	const struct git *git = checked_out ? &checked_out->git : &repository->git;
	if (!streq(update->ref, "HEAD"))
		ref_transaction_add(transaction,
				    ref_update_is_branch(update) && !update->in_use ? TRANSACTION_IDLE_BRANCH
										    : TRANSACTION_REF,
				    git, update->ref, update->old, update->new);
	return 1;
}

/* An index entry is applied with its file or with its commit. One with neither is held as its file would be. */
static bool is_entry_applied(struct project *project, const struct repository *repository,
			     struct checkout *checkout, struct index_diff_entry *entry)
{
	const struct index_diff_entry *committed = index_diff_find(&checkout->committed, entry->path);
	const struct change *change = checkout_change(checkout, &project->files, entry->path);
	if (committed && streq(committed->new, entry->new))
		return true;
	if (held_commits_replace_secrets(project, repository, entry))
		return false;
	if (change)
		return change->chosen && !change->partial;
	AUTO_FREE char *reason = NULL;
	bool is_held = held_commits_find(project, repository, &(struct index_diff){ entry, 1 }, &reason);
	checkout->has_held_entry |= is_held && !project_hides(project, &checkout->git, entry->path);
	return !is_held;
}

static bool apply_checkout(struct project *project, const struct repository *repository, struct checkout *checkout,
			   struct ref_transaction *transaction)
{
	if (checkout->blocked)
		return false;
	const char *old = checkout->host.branch ? checkout->host.branch : checkout->host.id;
	const char *new = checkout->ours.branch ? checkout->ours.branch : checkout->ours.id;
	if (checkout->moves && !streq(old, new))
		ref_transaction_add(transaction, TRANSACTION_HEAD, &checkout->git, "HEAD", old, new);
	checkout->applied = true;

	vec_each(entry, &checkout->staged) {
		const struct index_diff_entry *committed = index_diff_find(&checkout->committed, entry->path);
		if (is_entry_applied(project, repository, checkout, entry)) {
			ref_transaction_add(transaction, TRANSACTION_INDEX, &checkout->git, entry->path, entry->old,
					    entry->new);
			continue;
		}
		if (committed)
			ref_transaction_add(transaction, TRANSACTION_INDEX, &checkout->git, entry->path, entry->old,
					    committed->new);
		checkout->left_staged++;
	}
	return !checkout->left_staged && !checkout->is_behind;
}

static int apply_repository(struct project *project, struct repository *repository,
			    struct ref_transaction *transaction, struct error *err)
{
	choose_git_files(project, repository, false);
	repository->excluded = git_sync_is_excluded(project, repository);
	if (repository->excluded || repository->problem || repository->held_unseen ||
	    repository_is_unfinished(repository))
		return 0;
	bool wanted = repository_is_pending(repository);
	vec_each(checkout, &repository->checkouts)
		wanted |= checkout_is_synced_as_files(checkout) && project->policy->sync_risky;
	int intact = wanted ? objects_install(project, repository, err) : 1;
	if (intact <= 0)
		return intact;

	bool whole = true;
	vec_each(update, &repository->updates) {
		int applied = apply_update(project, repository, update, transaction, err);
		if (applied < 0)
			return -1;
		whole &= applied;
	}
	vec_each(update, &repository->updates)
		if (update->applied && !streq(update->ref, "HEAD") &&
		    import_drop_branches(project, repository, update, transaction, err) < 0)
			return -1;
	vec_each(checkout, &repository->checkouts)
		whole &= checkout->sandbox_only
				 ? !checkout_is_synced_as_files(checkout) || project->policy->sync_risky
				 : apply_checkout(project, repository, checkout, transaction);
	if (repository->unfetched)
		report_note(
			repository->layer->workspace.report,
			"%zu remote-tracking branch%s in %s cannot be carried over; git fetch on the host gets the same",
			repository->unfetched, repository->unfetched == 1 ? "" : "es", repository->git.dir);
	choose_git_files(project, repository, whole);
	choose_applied_refs(repository);
	keep_for_work_trees(repository, false);
	repository->emptied = whole;
	return 0;
}

/* Gives the host the commits that only the sandbox's reflog reaches, before that log leaves the layer. */
static int save_unreachable(struct project *project, struct repository *repository,
			    struct ref_transaction *transaction, struct error *err)
{
	int intact = objects_install(project, repository, err);
	if (intact > 0 && worktrees_any_kept(repository) && objects_keep(repository) == 0) {
		choose_git_files(project, repository, true);
		keep_for_work_trees(repository, true);
	}
	if (intact == 0)
		choose_git_files(project, repository, false);
	vec_each(checkout, &repository->checkouts) {
		AUTO(strv) unreachable = { 0 };
		if (intact > 0 && !checkout->sandbox_only &&
		    (reflog_find_unreachable(repository, checkout, &unreachable, err) < 0 ||
		     reflog_append_to_host(project, repository, checkout, &unreachable, transaction, err) < 0))
			return -1;
	}
	return intact;
}

int git_sync_apply(struct project *project, struct ref_transaction *transaction, struct error *err)
{
	size_t known = project->imports.fields.len;
	vec_each(repository, &project->repositories)
		if (apply_repository(project, repository, transaction, err) < 0)
			return fail_context(err, "%s", repository->git.dir);
	if (project->policy->dry_run ||
	    !(transaction->fields.len || git_sync_has_chosen(project) || project->imports.fields.len > known))
		return 0;
	vec_each(repository, &project->repositories)
		if (repository->emptied && save_unreachable(project, repository, transaction, err) < 0)
			return fail_context(err, "%s", repository->git.dir);
	return project->imports.fields.len == known
		       ? 0
		       : import_records_save(&project->imports, &project->files.sandbox, err);
}

static int is_discarded(const void *data, struct ref_update *update)
{
	const struct repository *repository = data;
	vec_each(checkout, &repository->checkouts)
		if (checkout->kept_at && repository_head_update(repository, &checkout->ours) == update)
			return false;
	return !worktrees_use(repository, update->ref);
}

void git_sync_discard(struct project *project, bool takes_work_trees)
{
	vec_each(repository, &project->repositories) {
		repository->discarded = !repository->excluded;
		choose_git_files(project, repository, repository->discarded);
		if (!repository->discarded || takes_work_trees || !worktrees_any_kept(repository))
			continue;
		keep_for_work_trees(repository, !project->policy->dry_run && !repository->problem &&
							objects_keep(repository) == 0);
		repository_filter_updates(repository, is_discarded, repository);
	}
}

int git_sync_discard_staged(struct project *project, struct error *err)
{
	vec_each(repository, &project->repositories)
		vec_each(checkout, &repository->checkouts)
			if (!repository->discarded && !repository->problem &&
			    index_merge_discard(project, repository, checkout, err) < 0)
				return fail_context(err, "%s", repository->git.dir);
	return 0;
}

bool git_sync_discard_is_partial(const struct project *project, const struct pending *layer)
{
	vec_each(repository, &project->repositories)
		if (repository->layer == layer && worktrees_any_kept(repository))
			return true;
	return false;
}

bool git_sync_has_chosen(const struct project *project)
{
	project_each_layer(layer, project)
		vec_each(change, &layer->changes)
			if (change->chosen && !change->internal)
				return true;
	vec_each(repository, &project->repositories)
		vec_each(change, &repository->layer->changes)
			if (change->chosen && repository_owns(&project->repositories, repository, change) &&
			    repository_is_pending(repository))
				return true;
	return false;
}

#include "sync/git/repository.h"

#include "base/path.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "sync/git/unlisted.h"

void set_reason_once(char **reason, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	if (!*reason)
		*reason = xvasprintf(format, args);
	va_end(args);
}

bool repository_stays_on(const struct repository *repository, const char *ref)
{
	return repository->position && same_text(repository->position->own.branch, ref);
}

bool ref_update_is_branch(const struct ref_update *update)
{
	return streq(update->ref, "HEAD") || text_after(update->ref, "refs/heads/");
}

bool ref_update_has_commits(const struct ref_update *update)
{
	return ref_update_is_branch(update) && update->commits.len && !update->refused;
}

void ref_update_list_commits(const struct ref_update *update, struct strv *ids)
{
	for (size_t i = 0; ref_update_has_commits(update) && i < update->commits.len; i++)
		strv_add(ids, update->commits.items[i].id);
}

bool checkout_switches(const struct checkout *checkout)
{
	return checkout->moves &&
	       !(checkout->host.branch && same_text(checkout->host.branch, checkout->ours.branch));
}

bool checkout_needs_switch(const struct checkout *checkout, const struct ref_update *update)
{
	return checkout && update->applied && checkout->host.branch && checkout->ours.branch &&
	       checkout_switches(checkout);
}

static int rank_of(const struct ref_update *update)
{
	return streq(update->ref, "HEAD") ? 2 : streq(update->ref, STASH_REF);
}

static int by_ref(const void *a, const void *b)
{
	const struct ref_update *first = a;
	const struct ref_update *second = b;
	return rank_of(first) != rank_of(second) ? rank_of(first) - rank_of(second)
						 : strcmp(first->ref, second->ref);
}

struct ref_update *repository_find_update(const struct repository *repository, const char *ref)
{
	struct ref_update wanted = { .ref = (char *)ref };
	return repository->updates.len ? bsearch(&wanted, repository->updates.items, repository->updates.len,
						 sizeof(wanted), by_ref)
				       : NULL;
}

bool repository_host_has_ref(const struct repository *repository, const char *ref)
{
	return strv_has_sorted(&repository->host_refs, ref);
}

const struct checkout *repository_worked_in(const struct repository *repository, const struct ref_update *update)
{
	vec_each(checkout, &repository->checkouts)
		if (!checkout->sandbox_only && ref_update_is_branch(update) &&
		    repository_head_update(repository, &checkout->ours) == update)
			return checkout;
	return NULL;
}

const struct checkout *repository_checked_out_in(const struct repository *repository,
						 const struct ref_update *update)
{
	vec_each(checkout, &repository->checkouts)
		if (same_text(checkout->host.branch, update->ref))
			return checkout;
	return streq(update->ref, "HEAD") ? repository_worked_in(repository, update) : NULL;
}

struct ref_update *repository_head_update(const struct repository *repository, const struct head *head)
{
	if (head->branch)
		return repository_find_update(repository, head->branch);
	vec_each(update, &repository->updates)
		if (streq(update->ref, "HEAD") && same_text(update->new, head->id))
			return update;
	return NULL;
}

const struct change *repository_change(const struct repository *repository, const char *dir, const char *name)
{
	AUTO_FREE char *path = path_join(dir, name);
	return changes_find(&repository->layer->changes, path);
}

bool repository_owns(const struct repositories *all, const struct repository *repository,
		     const struct change *change)
{
	if (!change->internal || !path_within(change->path, repository->dir))
		return false;
	vec_each(other, all)
		if (other->layer == repository->layer && path_inside(other->dir, repository->dir) &&
		    path_within(change->path, other->dir))
			return false;
	return true;
}

bool repository_is_pending(const struct repository *repository)
{
	vec_each(checkout, &repository->checkouts)
		if (checkout->moves || checkout->staged.len || checkout->unfinished)
			return true;
	return repository->updates.len || repository->problem;
}

size_t repository_count_commits(const struct repository *repository)
{
	AUTO(strv) ids = { 0 };
	vec_each(update, &repository->updates)
		ref_update_list_commits(update, &ids);
	strv_sort_unique(&ids);
	return ids.len;
}

bool repository_is_unfinished(const struct repository *repository)
{
	vec_each(checkout, &repository->checkouts)
		if (checkout->unfinished)
			return true;
	return false;
}

bool repository_holds_another(const struct repositories *all, const struct repository *repository,
			      const struct change *change)
{
	vec_each(other, all)
		if (other != repository && other->layer == repository->layer &&
		    path_within(other->dir, change->path))
			return true;
	return false;
}

const struct git *repository_git(const struct repository *repository)
{
	vec_each(checkout, &repository->checkouts)
		if (!checkout->sandbox_only)
			return &checkout->git;
	return &repository->git;
}

char *checkout_project_path(const struct checkout *checkout, const char *project, const char *path)
{
	AUTO_FREE char *whole = path_join(checkout->git.top, path);
	return path_inside(whole, project) ? xstrdup(path_below(whole, project)) : NULL;
}

struct change *checkout_change(const struct checkout *checkout, const struct pending *files, const char *path)
{
	AUTO_FREE char *own = checkout_project_path(checkout, files->sandbox.project, path);
	return own ? changes_find(&files->changes, own) : NULL;
}

static void ref_update_free(struct ref_update *update)
{
	vec_each(commit, &update->commits) {
		free(commit->id);
		free(commit->subject);
	}
	free(update->commits.items);
	free(update->ref);
	free(update->old);
	free(update->new);
	free(update->blocked);
	free(update->refused);
	free(update->held);
	free(update->recorded_parent);
	free(update->actual_parent);
	free(update->import_branch);
	vec_each(file, &update->uncommitted)
		free(file->path);
	free(update->uncommitted.items);
}

int repository_filter_updates(struct repository *repository, int (*keep)(const void *, struct ref_update *),
			      const void *context)
{
	/* No update is removed until keep() has seen them all, since it may look others up. */
	AUTO_FREE bool *kept = xcalloc(repository->updates.len + 1, sizeof(*kept));
	for (size_t i = 0; i < repository->updates.len; i++) {
		int result = keep(context, &repository->updates.items[i]);
		if (result < 0)
			return -1;
		kept[i] = result;
	}
	size_t len = 0;
	for (size_t i = 0; i < repository->updates.len; i++)
		if (kept[i])
			repository->updates.items[len++] = repository->updates.items[i];
		else
			ref_update_free(&repository->updates.items[i]);
	repository->updates.len = len;
	return 0;
}

void repository_drop_last_update(struct repository *repository)
{
	ref_update_free(&repository->updates.items[--repository->updates.len]);
}

void repository_clear_review(struct repository *repository)
{
	while (repository->updates.len)
		repository_drop_last_update(repository);
	if (repository->unlisted)
		unlisted_free(repository->unlisted);
	free(take_ptr(&repository->unlisted));
	strv_free(&repository->host_refs);
	vec_each(checkout, &repository->checkouts) {
		checkout->moves = false;
		replace_text(&checkout->blocked, NULL);
		index_diff_free(&checkout->committed);
		index_diff_free(&checkout->staged);
		strv_free(&checkout->staged_only);
		index_diff_free(&checkout->intended);
		strv_free(&checkout->logged);
		replace_text(&checkout->lost_branch, NULL);
	}
}

static void checkout_free(struct checkout *checkout)
{
	git_free(&checkout->git);
	free(checkout->dir);
	free(checkout->kept_at);
	free(checkout->host.branch);
	free(checkout->host.id);
	free(checkout->ours.branch);
	free(checkout->ours.id);
	free(checkout->last_logged);
	free(checkout->tree);
}

void repository_free(struct repository *repository)
{
	repository_clear_review(repository);
	vec_each(checkout, &repository->checkouts)
		checkout_free(checkout);
	if (repository->scratch)
		tree_remove(AT_FDCWD, repository->scratch);
	git_free(&repository->git);
	changed_refs_free(&repository->refs);
	free(repository->updates.items);
	free(repository->checkouts.items);
	free(repository->dir);
	free(repository->problem);
	free(repository->scratch);
}

void repositories_free(struct repositories *repositories)
{
	vec_free(repositories, repository_free);
	*repositories = (struct repositories){ 0 };
}

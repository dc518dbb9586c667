#include "sync/git/ref_updates.h"

#include "base/path.h"
#include "base/text.h"
#include "sync/git/ref_transaction.h"
#include "sync/git/reflog.h"
#include "sync/git/repository.h"
#include "sync/held/commits.h"

/* Refs are files, so a and a/b cannot both exist. */
static void check_nesting(const struct repository *repository, const char *ref, char **reason)
{
	const char *inner = strv_first_below(&repository->host_refs, ref);
	if (inner)
		set_reason_once(reason, "its name clashes with the host's %s", refs_short_name(inner));
	AUTO_FREE char *outer = path_parent(ref);
	for (; *outer; replace_text(&outer, path_parent(outer)))
		if (repository_host_has_ref(repository, outer))
			set_reason_once(reason, "its name clashes with the host's %s", refs_short_name(outer));
}

/* Git looks for refs/remotes/NAME/HEAD last. That ref is symbolic, and so is not in the list of the host's. */
static void check_remote_head(const struct repository *repository, const char *name, char **reason)
{
	AUTO_FREE char *remote = xasprintf("refs/remotes/%s", name);
	AUTO_FREE char *head = xasprintf("%s/HEAD", remote);
	AUTO_FREE char *id = NULL;
	AUTO(error) unreadable = { 0 };
	if (strv_first_below(&repository->host_refs, remote) &&
	    (git_resolve(&repository->git, head, &id, &unreadable) < 0 || id))
		set_reason_once(reason, "git would take it for %s", head);
}

/* Git looks a short name up in this order, so a new ref must not come before one that the user means by it. */
static void check_shadowing(const struct repository *repository, const char *ref, char **reason)
{
	static const char *const places[] = { "refs/", "refs/tags/", "refs/heads/", "refs/remotes/" };
	for (size_t i = 0; i < ARRAY_LEN(places) - 1; i++) {
		const char *name = text_after(ref, places[i]);
		for (size_t later = i + 1; name && later < ARRAY_LEN(places); later++) {
			AUTO_FREE char *other = xasprintf("%s%s", places[later], name);
			const struct ref_update *sibling = repository_find_update(repository, other);
			if (repository_host_has_ref(repository, other) || (sibling && sibling->new) ||
			    text_after(other, "refs/heads/" IMPORT_BRANCH_PREFIX))
				set_reason_once(reason, "git would take it for %s", other);
		}
		if (name)
			check_remote_head(repository, name, reason);
	}
}

/* Sets *reason, unless it is set, if the ref cannot exist beside the host's or would be mistaken for another. */
static void check_name(const struct repository *repository, const char *ref, char **reason)
{
	const char *name = refs_short_name(ref);
	if (*name == '-' || streq(name, "HEAD") || text_after(name, "refs/"))
		set_reason_once(reason, "git would not read its name as one");
	check_nesting(repository, ref, reason);
	check_shadowing(repository, ref, reason);
}

struct checker {
	struct project *project;
	struct repository *repository;
	const struct git *git;
	struct error *err;
	struct strv unaccepted; /* the commits of new branches that none of the ACCEPTED_REFS has, sorted */
};

static int list_commits(const struct checker *self, struct ref_update *update, const char *known)
{
	AUTO(strv) args = { 0 };
	AUTO(strv) lines = { 0 };
	strv_add_all(&args, ARGV("log", "--topo-order", "--no-color", "--format=%H %s", update->new, "--not"));
	if (known)
		strv_add(&args, known);

	if (!update->old || streq(update->ref, "HEAD"))
		strv_add_all(&args, ARGV(ACCEPTED_REFS));
	strv_add(&args, "--");
	if (git_list(self->git, (const char *const *)args.items, NULL, '\n', &lines, self->err) < 0)
		return -1;
	vec_each(line, &lines) {
		char *subject = *line;
		const char *id = strsep(&subject, " ");
		if (subject && git_is_id(id))
			vec_push(&update->commits, (struct commit){ xstrdup(id), xstrdup(subject) });
	}
	return 0;
}

/* Checks each commit, since any can be checked out, and their total, since a merge can hide a change from each. */
static int check_held(const struct checker *self, struct ref_update *update)
{
	AUTO(buf) ids = { 0 };
	vec_each(commit, &update->commits)
		buf_printf(&ids, "%s\n", commit->id);
	if (update->old && !update->blocked)
		buf_printf(&ids, "%s %s\n", update->new, update->old);
	AUTO_FREE char *reason = NULL;
	if (held_commits_check(self->project, self->repository, &ids, &reason, self->err) < 0)
		return -1;
	update->touches_held = reason;
	if (reason)
		set_reason_once(&update->blocked, "%s", reason);
	return 0;
}

/* Blocks the update if the host's branch has had one of these commits, and was moved back from it. */
static int check_moved_back(const struct checker *self, struct ref_update *update)
{
	AUTO(strv) moves = { 0 };
	if (git_list(self->git, ARGV("log", "-2", "--walk-reflogs", "--format=%H %gs", update->ref, "--"), NULL,
		     '\n', &moves, self->err) < 0)
		return -1;
	if (moves.len && text_ends_with(moves.items[0], " " TRANSACTION_REVERTED))
		return 0;
	vec_each(commit, &update->commits)
		if ((moves.len > 1 && text_after(moves.items[1], commit->id)) ||
		    ref_bases_have(&self->repository->refs.bases, update->ref, commit->id))
			set_reason_once(&update->blocked, "the host has moved it back");
	return 0;
}

static int check_diverged(const struct checker *self, struct ref_update *update, bool host_unchanged)
{
	int forward = git_contains(self->git, update->new, update->old, self->err);
	if (forward)
		return forward < 0 ? -1 : host_unchanged ? 0 : check_moved_back(self, update);
	int related = git_ask(self->git, ARGV("merge-base", update->old, update->new), NULL, self->err);
	update->unrelated = related == 0;
	update->diverged = !host_unchanged;
	update->rewritten = host_unchanged;
	set_reason_once(&update->blocked,
			host_unchanged ? "the sandbox rewrote its history" : "the host has moved it too");
	return related < 0 ? -1 : 0;
}

/* Such commits do not even go to an import branch, since its merge would write over the user's secrets. */
static int check_secrets(const struct checker *self, struct ref_update *update)
{
	AUTO(buf) ids = { 0 };
	if (!update->blocked) /* check_held() has found none. */
		return 0;
	vec_each(commit, &update->commits)
		buf_printf(&ids, "%s\n", commit->id);
	if (update->old && !update->diverged)
		buf_printf(&ids, "%s %s\n", update->new, update->old);
	return held_commits_check_secrets(self->project, self->repository, &ids, &update->held, self->err);
}

/* Blocks what the host's checkout has got into, and what would bring back the commit that the host has left. */
static int check_position(const struct checker *self, struct ref_update *update)
{
	const struct position *position = self->repository->position;
	vec_each(commit, &update->commits)
		if (position && same_text(commit->id, position->mixed))
			replace_text(
				&update->blocked,
				xasprintf(
					"%.7s was made while the host's checkout moved, and has some of its files",
					commit->id));
	if (!position || update->blocked || !update->old || !repository_stays_on(self->repository, update->ref) ||
	    !same_text(position->left.branch, update->ref))
		return 0;
	int still_has = git_contains(self->git, update->old, position->left.id, self->err);
	if (!still_has)
		set_reason_once(&update->blocked, "the host has moved it back");
	return still_has < 0 ? -1 : 0;
}

/* This and check_other_ref() return 1 to keep the update, and 0 to drop it. */
static int check_branch(const struct checker *self, struct ref_update *update, bool host_unchanged)
{
	const struct position *position = self->repository->position;
	if (import_records_is_merged(&self->project->imports, update->new) ||
	    (position && head_is_same(&position->left, &(struct head){ update->ref, update->new })))
		return 0;
	int behind = update->old ? git_contains(self->git, update->old, update->new, self->err) : 0;
	if (behind > 0 && host_unchanged)
		set_reason_once(&update->refused, "it was moved back to %.7s in the sandbox", update->new);
	if (behind)
		return behind < 0 ? -1 : host_unchanged;

	bool deleted = !update->old && ref_bases_existed(&self->repository->refs.bases, update->ref);
	bool has_no_new_commits = !update->old && !strv_has_sorted(&self->unaccepted, update->new);
	if (deleted && has_no_new_commits)
		return 0;
	if (deleted)
		set_reason_once(&update->blocked, "the host has deleted it");
	if (!update->old && !text_after(update->ref, "refs/heads/" IMPORT_BRANCH_PREFIX))
		check_name(self->repository, update->ref, &update->blocked);
	else if (!update->old)
		set_reason_once(&update->blocked, "its name is kept for import branches");
	if ((!has_no_new_commits && list_commits(self, update, update->old) < 0) ||
	    (update->old && check_diverged(self, update, host_unchanged) < 0) || check_position(self, update) < 0 ||
	    check_held(self, update) < 0 || check_secrets(self, update) < 0)
		return -1;
	if (self->project->policy->sign_imports && update->commits.len)
		set_reason_once(&update->blocked, "its commits are to be signed");
	return 1;
}

static bool is_remote(const struct ref_update *update)
{
	return text_after(update->ref, "refs/remotes/");
}

static int check_other_ref(const struct checker *self, struct ref_update *update, bool host_unchanged)
{
	if (text_after(update->ref, "refs/replace/"))
		set_reason_once(&update->refused, "it would alter the history that git shows");
	if (!update->old)
		check_name(self->repository, update->ref, &update->refused);
	self->repository->unfetched += is_remote(update) && update->refused;
	if (!update->old && ref_bases_existed(&self->repository->refs.bases, update->ref))
		set_reason_once(&update->refused, "the host has deleted it");
	/* A remote-tracking ref may be dropped, since the next fetch on the host replaces it. */
	if (is_remote(update) && (host_unchanged || !update->old))
		return !update->refused;
	if (!update->old || update->refused)
		return 1;

	bool tag = text_after(update->ref, "refs/tags/");
	int forward = tag ? 0 : git_contains(self->git, update->new, update->old, self->err);
	if (forward || is_remote(update))
		return forward;
	set_reason_once(&update->refused, "it was moved to %.7s in the sandbox", update->new);
	return 1;
}

static int check_update(const void *context, struct ref_update *update)
{
	const struct checker *self = context;
	if (refs_is_transient(update->ref))
		return 0;
	if (streq(update->ref, STASH_REF))
		return 1;

	bool host_unchanged = changed_refs_host_is_unchanged(self->repository, update->ref, update->old);
	if (update->new)
		return ref_update_is_branch(update) ? check_branch(self, update, host_unchanged)
						    : check_other_ref(self, update, host_unchanged);
	set_reason_once(&update->refused, "it was deleted in the sandbox");
	return host_unchanged && (ref_update_is_branch(update) || text_after(update->ref, "refs/tags/"));
}

static bool has_unlisted_commits(const struct ref_update *update)
{
	return !ref_update_is_branch(update) && !update->refused;
}

/*
 * Nobody reviews the commits behind tags and stashes, so one that touches a held path holds its ref. Bisection
 * finds the few such refs among thousands.
 */
static int hold_others(const struct checker *self, struct ref_update *first, size_t count)
{
	AUTO(buf) tips = { 0 };
	AUTO_FREE char *reason = NULL;
	for (const struct ref_update *update = first; update < first + count; update++)
		if (has_unlisted_commits(update))
			buf_printf(&tips, "%s\n", update->new);
	if (held_commits_check_new(self->project, self->repository, &tips, &reason, self->err) < 0)
		return -1;
	if (count == 1 && reason)
		first->held = take_ptr(&reason);
	if (!reason)
		return 0;
	return hold_others(self, first, count / 2) < 0 ? -1
						       : hold_others(self, first + count / 2, count - count / 2);
}

/* The stashes share one log, which is synced whole or not at all. */
static void hold_stashes_together(const struct repository *repository)
{
	bool any = false;
	vec_each(update, &repository->updates)
		any |= streq(update->ref, STASH_REF) && update->held;
	vec_each(update, &repository->updates)
		if (any && streq(update->ref, STASH_REF))
			set_reason_once(&update->held, "another stash is held");
}

static int list_unaccepted(struct checker *self)
{
	AUTO(buf) tips = { 0 };
	vec_each(update, &self->repository->updates)
		if (ref_update_is_branch(update) && !update->old)
			buf_printf(&tips, "%s\n", update->new);
	if (tips.len && git_list(self->git, ARGV("rev-list", "--stdin", "--not", ACCEPTED_REFS), &tips, '\n',
				 &self->unaccepted, self->err) < 0)
		return -1;
	strv_sort(&self->unaccepted);
	return 0;
}

static void checker_free(struct checker *self)
{
	strv_free(&self->unaccepted);
}

/* A kept work tree whose branch the host has moved on is to be detached, since its files would not match. */
static void detect_overtaken_branch(const struct repository *repository, struct checkout *checkout)
{
	struct head *ours = &checkout->ours;
	if (checkout->kept_at && ours->branch && ours->id && !repository_find_update(repository, ours->branch) &&
	    same_text(refs_lookup(&repository->refs.own, ours->branch), ours->id) &&
	    !same_text(refs_lookup(&repository->refs.host.all, ours->branch), ours->id))
		checkout->lost_branch = take_ptr(&ours->branch);
}

int ref_updates_check(struct project *project, struct repository *repository, struct error *err)
{
	AUTO(checker) self = { project, repository, &repository->git, err };
	if (list_unaccepted(&self) < 0 || repository_filter_updates(repository, check_update, &self) < 0 ||
	    (repository->updates.len && hold_others(&self, repository->updates.items, repository->updates.len) < 0))
		return -1;
	hold_stashes_together(repository);
	vec_each(checkout, &repository->checkouts)
		detect_overtaken_branch(repository, checkout);
	return 0;
}

/* blocked may be NULL. */
static int add_detached(const struct checker *self, const char *tip, const char *known, const char *blocked)
{
	struct repository *repository = self->repository;
	if (import_records_is_merged(&self->project->imports, tip))
		return 0;
	vec_push(&repository->updates, (struct ref_update){ .ref = xstrdup("HEAD"), .new = xstrdup(tip) });
	struct ref_update *update = vec_last(&repository->updates);
	if (list_commits(self, update, known) < 0 || check_position(self, update) < 0 ||
	    check_held(self, update) < 0 || check_secrets(self, update) < 0)
		return -1;
	if (blocked)
		set_reason_once(&update->blocked, "%s", blocked);
	if (!update->commits.len)
		repository_drop_last_update(repository);
	return 0;
}

int ref_updates_add_detached(struct project *project, struct repository *repository,
			     const struct checkout *checkout, struct error *err)
{
	const struct head *ours = &checkout->ours;
	if (ours->branch || same_text(ours->id, checkout->host.id) ||
	    (checkout->is_behind && head_is_same(ours, &project->position.left)))
		return 0;
	return add_detached(&(struct checker){ project, repository, &checkout->git, err }, ours->id,
			    checkout->host.id,
			    project->policy->sign_imports ? "its commits are to be signed" : NULL);
}

int ref_updates_add_kept(struct project *project, struct repository *repository, const struct checkout *checkout,
			 struct error *err)
{
	const struct head *ours = &checkout->ours;
	AUTO_FREE char *lacking = NULL;
	if (ours->branch || !ours->id)
		return 0;
	vec_each(update, &repository->updates)
		if (same_text(update->new, ours->id))
			return 0;
	if (git_ask(&repository->git, ARGV("rev-list", "-1", ours->id, "--not", "--all"), &lacking, err) < 0)
		return -1;
	return lacking ? add_detached(&(struct checker){ project, repository, &repository->git, err }, ours->id,
				      NULL, "they are on no branch, in a work tree that the host has too")
		       : 0;
}

int ref_updates_add_abandoned(struct project *project, struct repository *repository,
			      const struct checkout *checkout, struct error *err)
{
	AUTO(strv) tips = { 0 };
	if (reflog_find_abandoned(repository, checkout, &tips, err) < 0)
		return -1;
	vec_each(tip, &tips)
		if (add_detached(&(struct checker){ project, repository, &repository->git, err }, *tip, NULL,
				 "they were left behind on no branch") < 0)
			return -1;
	return 0;
}

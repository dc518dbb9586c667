#include "repo/updates.h"

#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "git/ledger.h"
#include "repo/history.h"
#include "repo/names.h"

struct judging {
	struct project *project;
	struct repository *repository;
	const struct git *git;
	struct error *err;
};

void object(char **objection, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	if (!*objection)
		*objection = xvasprintf(format, args);
	va_end(args);
}

/* Whether the files that keep the ref show that only the sandbox has written it. */
static bool only_sandbox_wrote(const struct repository *repository, const char *ref)
{
	const struct change *change = repository_change(repository, repository->dir, ref);
	AUTO_FREE char *loose = path_join(repository->git.dir, ref);
	if (!change && access(loose, F_OK) == 0)
		return false;
	if (!change)
		change = repository_change(repository, repository->dir, "packed-refs");
	if (!change)
		change = repository_change(repository, repository->dir, "reftable/tables.list");
	return change && change->host_is_base;
}

static int list_commits(const struct judging *self, struct update *update, const char *known)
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

/* Each commit counts, since any can be checked out; and so does the sum, which a merge can hide from them. */
static int check_held(const struct judging *self, struct update *update)
{
	AUTO(buf) ids = { 0 };
	vec_each(commit, &update->commits)
		buf_printf(&ids, "%s\n", commit->id);
	if (update->old && !update->objection)
		buf_printf(&ids, "%s %s\n", update->new, update->old);
	return history_check(self->project, self->repository, &ids, &update->objection, &update->hidden, self->err);
}

/* Whether the host's latest move of the branch was back from one of these commits. */
static int check_taken_back(const struct judging *self, struct update *update)
{
	AUTO(strv) moves = { 0 };
	if (git_list(self->git, ARGV("log", "-2", "--walk-reflogs", "--format=%H %gs", update->ref, "--"), NULL,
		     '\n', &moves, self->err) < 0)
		return -1;
	if (moves.len < 2 || text_ends_with(moves.items[0], " " LEDGER_REVERTED))
		return 0;
	vec_each(commit, &update->commits)
		if (text_after(moves.items[1], commit->id))
			object(&update->objection, "the host has moved it back");
	return 0;
}

static int check_diverged(const struct judging *self, struct update *update, bool alone)
{
	int forward = git_contains(self->git, update->new, update->old, self->err);
	if (forward)
		return forward < 0 ? -1 : alone ? 0 : check_taken_back(self, update);
	int related = git_ask(self->git, ARGV("merge-base", update->old, update->new), NULL, self->err);
	update->unrelated = related == 0;
	update->diverged = !alone;
	update->rewritten = alone;
	object(&update->objection, alone ? "the sandbox rewrote its history" : "the host has moved it too");
	return related < 0 ? -1 : 0;
}

/* These return 1 to keep the update. */
static int judge_branch(const struct judging *self, struct update *update, bool alone)
{
	if (imports_merged(&self->project->imports, update->new))
		return 0;
	int behind = update->old ? git_contains(self->git, update->old, update->new, self->err) : 0;
	if (behind > 0 && alone)
		object(&update->refusal, "it was moved back to %.7s in the sandbox", update->new);
	if (behind)
		return behind < 0 ? -1 : alone;

	if (!update->old && !text_after(update->ref, "refs/heads/" IMPORT_BRANCH_FAMILY))
		names_check(self->repository, update->ref, &update->objection);
	else if (!update->old)
		object(&update->objection, "its name is kept for import branches");
	if (list_commits(self, update, update->old) < 0 ||
	    (update->old && check_diverged(self, update, alone) < 0) || check_held(self, update) < 0)
		return -1;
	if (self->project->policy->sign_imports && update->commits.len)
		object(&update->objection, "its commits are to be signed");
	return 1;
}

static bool is_remote(const struct update *update)
{
	return text_after(update->ref, "refs/remotes/");
}

static int judge_other(const struct judging *self, struct update *update, bool alone)
{
	if (text_after(update->ref, "refs/replace/"))
		object(&update->refusal, "it would alter the history that git shows");
	if (!update->old)
		names_check(self->repository, update->ref, &update->refusal);
	/*
	 * It only remembers what a remote had, so the next fetch makes up for one that is dropped.
	 */
	if (is_remote(update) && (alone || !update->old))
		return !update->refusal;
	if (!update->old || update->refusal)
		return 1;

	bool tag = text_after(update->ref, "refs/tags/");
	int forward = tag ? 0 : git_contains(self->git, update->new, update->old, self->err);
	if (forward || is_remote(update))
		return forward;
	object(&update->refusal, "it was moved to %.7s in the sandbox", update->new);
	return alone || repository_change(self->repository, self->repository->dir, update->ref);
}

static int judge(const struct judging *self, struct update *update)
{
	static const char *const transient[] = { "refs/bisect", "refs/rewritten", "refs/worktree",
						 "refs/prefetch" };
	for (size_t i = 0; i < ARRAY_LEN(transient); i++)
		if (path_within(update->ref, transient[i]))
			return 0;
	if (streq(update->ref, "refs/stash"))
		return 1;

	bool alone = only_sandbox_wrote(self->repository, update->ref);
	if (update->new)
		return update_is_branch(update) ? judge_branch(self, update, alone)
						: judge_other(self, update, alone);
	object(&update->refusal, "it was deleted in the sandbox");
	return alone && (update_is_branch(update) || text_after(update->ref, "refs/tags/"));
}

static bool hides_commits(const struct update *update)
{
	return !update_is_branch(update) && !update->refusal;
}

/* Nobody reviews the commits behind these, so they must hold nothing that a branch's could not. */
static int check_hidden(const struct judging *self, const struct update *first, size_t count, char **reason)
{
	AUTO(buf) tips = { 0 };
	for (const struct update *update = first; update < first + count; update++)
		if (hides_commits(update))
			buf_printf(&tips, "%s\n", update->new);
	return history_check_new(self->project, self->repository, &tips, reason, self->err);
}

static int hold_others(const struct judging *self)
{
	struct repository *repository = self->repository;
	AUTO_FREE char *any = NULL;
	if (repository->updates.len &&
	    check_hidden(self, repository->updates.items, repository->updates.len, &any) < 0)
		return -1;
	for (size_t i = any ? repository->updates.len : 0; i > 0; i--) {
		struct update *update = &repository->updates.items[i - 1];
		if (check_hidden(self, update, 1, &update->held) < 0)
			return -1;
		if (update->held && is_remote(update))
			repository_drop_update(repository, i - 1);
	}
	/* Each stash goes on top of the one before. */
	const char *below = NULL;
	vec_each(update, &repository->updates)
		if (streq(update->ref, "refs/stash") && (below || (below = update->held)))
			object(&update->held, "an earlier stash is held");
	return 0;
}

int updates_judge(struct project *project, struct repository *repository, struct error *err)
{
	struct judging self = { project, repository, &repository->git, err };
	for (size_t i = repository->updates.len; i > 0; i--) {
		int keep = judge(&self, &repository->updates.items[i - 1]);
		if (keep < 0)
			return -1;
		if (!keep)
			repository_drop_update(repository, i - 1);
	}
	return hold_others(&self);
}

int updates_add_detached(struct project *project, struct repository *repository, const struct checkout *checkout,
			 struct error *err)
{
	const struct head *ours = &checkout->ours;
	if (ours->branch || same_text(ours->id, checkout->host.id) || imports_merged(&project->imports, ours->id))
		return 0;
	struct judging self = { project, repository, &checkout->git, err };
	vec_push(&repository->updates, (struct update){ .ref = xstrdup("HEAD"), .new = xstrdup(ours->id) });
	struct update *update = vec_last(&repository->updates);
	if (list_commits(&self, update, checkout->host.id) < 0 || check_held(&self, update) < 0)
		return -1;
	if (project->policy->sign_imports)
		object(&update->objection, "its commits are to be signed");
	if (!update->commits.len)
		repository_drop_update(repository, repository->updates.len - 1);
	return 0;
}

#include "repo/carry.h"

#include "base/text.h"
#include "repo/landing.h"
#include "repo/survey.h"

static const struct change *change_at(const struct project *project, const struct checkout *checkout,
				      const char *path)
{
	AUTO_FREE char *own = checkout_project_path(checkout, project->files.sandbox.project, path);
	return own ? changes_find(&project->files.changes, own) : NULL;
}

bool carry_is_excluded(const struct project *project, const struct repository *repository)
{
	vec_each(checkout, &repository->checkouts)
		for (size_t i = 0; i < checkout->committed.len; i++) {
			const struct change *change =
				change_at(project, checkout, checkout->committed.items[i].path);
			if (change && (change->excluded || change->partial))
				return true;
		}
	return repository->excluded;
}

static void choose_state(struct project *project, const struct repository *repository, bool chosen)
{
	vec_each(change, &repository->store->changes)
		if (repository_owns(&project->repositories, repository, change))
			change->chosen = chosen;
}

/* These return 1 if all of it is carried. */
static int carry_update(struct project *project, struct repository *repository, struct update *update,
			struct ledger *ledger, struct error *err)
{
	if (update->refusal)
		return 1;
	if (update->held)
		return 0;
	if (update->objection)
		return land_update(project, repository, update, ledger, err);

	update->carried = true;
	if (streq(update->ref, "refs/stash")) {
		ledger_add(ledger, LEDGER_STASH, repository_git(repository), update->commits.items->subject,
			   update->old, update->new);
		return 1;
	}
	const struct checkout *worked_in = repository_worked_in(repository, update);
	if (worked_in && worked_in->objection) {
		land_note(project, repository, update, update->new);
		if (land_find_obstacles(worked_in, update, update->new, err) < 0)
			return -1;
	}
	/* By way of its work tree, so that git logs the move for HEAD too. */
	const struct checkout *tied = repository_tied_to(repository, update);
	const struct git *git = tied ? &tied->git : &repository->git;
	if (!streq(update->ref, "HEAD"))
		ledger_add(ledger, update_is_branch(update) && !update->in_use ? LEDGER_IDLE_BRANCH : LEDGER_REF,
			   git, update->ref, update->old, update->new);
	return 1;
}

/* An entry goes with its file, or with its commit. One that nothing shows is held as its file would be. */
static bool is_carried(const struct project *project, const struct checkout *checkout,
		       const struct difference *entry)
{
	const struct difference *committed = differences_find(&checkout->committed, entry->path);
	const struct change *change = change_at(project, checkout, entry->path);
	if (committed && streq(committed->new, entry->new))
		return true;
	if (change)
		return change->chosen && !change->partial;
	if (project_hides(project, &checkout->git, entry->path))
		return false;
	AUTO_FREE char *path = checkout_project_path(checkout, project->files.sandbox.project, entry->path);
	return project->policy->sync_risky || !rules_reason(&project->rules, path, true);
}

static bool carry_checkout(const struct project *project, struct checkout *checkout, struct ledger *ledger)
{
	if (checkout->objection)
		return false;
	const char *old = checkout->host.branch ? checkout->host.branch : checkout->host.id;
	const char *new = checkout->ours.branch ? checkout->ours.branch : checkout->ours.id;
	if (checkout->moves && !streq(old, new))
		ledger_add(ledger, LEDGER_HEAD, &checkout->git, "HEAD", old, new);
	checkout->followed = true;

	vec_each(entry, &checkout->staged) {
		const struct difference *committed = differences_find(&checkout->committed, entry->path);
		if (is_carried(project, checkout, entry)) {
			ledger_add(ledger, LEDGER_INDEX, &checkout->git, entry->path, entry->old, entry->new);
			continue;
		}
		if (committed)
			ledger_add(ledger, LEDGER_INDEX, &checkout->git, entry->path, entry->old, committed->new);
		checkout->left_staged++;
	}
	return !checkout->left_staged;
}

static int carry_repository(struct project *project, struct repository *repository, struct ledger *ledger,
			    struct error *err)
{
	repository->excluded = carry_is_excluded(project, repository);
	if (repository->excluded || repository->problem || repository_is_unfinished(repository))
		return 0;
	bool wanted = repository_is_pending(repository);
	vec_each(checkout, &repository->checkouts)
		wanted |= checkout->fresh && project->policy->sync_risky;
	if (wanted && !project->policy->dry_run && survey_install(repository, err) < 0)
		return -1;

	bool whole = true;
	vec_each(update, &repository->updates) {
		int carried = carry_update(project, repository, update, ledger, err);
		if (carried < 0)
			return -1;
		whole &= carried;
	}
	vec_each(checkout, &repository->checkouts)
		whole &= checkout->fresh ? project->policy->sync_risky : carry_checkout(project, checkout, ledger);
	return whole;
}

int carry_out(struct project *project, struct ledger *ledger, struct error *err)
{
	size_t known = project->imports.fields.len;
	vec_each(repository, &project->repositories) {
		int whole = carry_repository(project, repository, ledger, err);
		if (whole < 0)
			return fail_context(err, "%s", repository->git.dir);
		choose_state(project, repository, whole);
	}
	if (project->policy->dry_run || project->imports.fields.len == known)
		return 0;
	return imports_save(&project->imports, &project->files.sandbox, err);
}

void carry_discard(struct project *project)
{
	vec_each(repository, &project->repositories) {
		repository->discarded = !repository->excluded;
		choose_state(project, repository, repository->discarded);
	}
}

bool carry_takes_anything(const struct project *project)
{
	project_each_layer(layer, project)
		vec_each(change, &layer->changes)
			if (change->chosen && !change->internal)
				return true;
	vec_each(repository, &project->repositories)
		vec_each(change, &repository->store->changes)
			if (change->chosen && repository_owns(&project->repositories, repository, change) &&
			    repository_is_pending(repository))
				return true;
	return false;
}

#include "repo/landing.h"

#include "base/text.h"
#include "repo/sign.h"

#define IMPORT_BRANCH_NAME "refs/heads/agentwrap/default"

static bool is_spoken_for(const struct repository *repository, const char *name)
{
	vec_each(update, &repository->updates)
		if (git_same(update->landing, name) ||
		    (!update->objection && !update->refusal && streq(update->ref, name)))
			return true;
	return false;
}

/* Returns 1 if the branch holds tip, or will once the ledger is applied. */
static int try_branch(const struct git *git, const char *name, const char *tip, struct ledger *ledger,
		      struct error *err)
{
	AUTO_FREE char *line = NULL;
	if (git_ask(git, ARGV("for-each-ref", "--format=%(objectname) %(worktreepath)", name), &line, err) < 0)
		return -1;
	char *user = line;
	const char *old = strsep(&user, " ");
	if (git_same(old, tip))
		return 1;
	int forward = user && *user ? 0 : git_contains(git, tip, old, err);
	if (forward > 0)
		ledger_add(ledger, LEDGER_IDLE_BRANCH, git, name, old, tip);
	return forward;
}

void land_note(struct project *project, const struct repository *repository, const struct update *update,
	       const char *landed)
{
	vec_each(checkout, &repository->checkouts)
		if (!checkout->fresh && repository_update(repository, &checkout->ours) == update)
			imports_add(&project->imports, &checkout->git, checkout->host.id, update->new, landed,
				    update->ref);
}

int land_update(struct project *project, struct repository *repository, struct update *update,
		struct ledger *ledger, struct error *err)
{
	AUTO_FREE char *tip = xstrdup(update->new);
	if (project->policy->sign_imports && !project->policy->dry_run &&
	    sign_commits(&repository->git, update, project->files.workspace.report, &tip, err) < 0)
		return -1;

	for (unsigned number = 1; !update->landing; number++) {
		AUTO_FREE char *name =
			number == 1 ? xstrdup(IMPORT_BRANCH_NAME) : xasprintf(IMPORT_BRANCH_NAME "-%u", number);
		int fits =
			is_spoken_for(repository, name) ? 0 : try_branch(&repository->git, name, tip, ledger, err);
		if (fits < 0)
			return -1;
		if (fits)
			update->landing = take_ptr(&name);
	}
	land_note(project, repository, update, tip);
	return 0;
}

#include "sync/git/import_branch.h"

#include "base/text.h"
#include "sync/git/refname.h"
#include "sync/git/rewrite.h"

#define FAMILY "refs/heads/" IMPORT_BRANCH_FAMILY

static bool is_spoken_for(const struct repository *repository, const char *name)
{
	vec_each(update, &repository->updates)
		if (same_text(update->landing, name) ||
		    (!update->objection && !update->refusal && streq(update->ref, name)))
			return true;
	return false;
}

/* Returns 1 if the branch holds tip, or will once the ledger is applied. */
static int try_branch(const struct git *git, const char *name, const char *tip, struct ref_transaction *ledger,
		      struct error *err)
{
	AUTO_FREE char *line = NULL;
	if (git_ask(git, ARGV("for-each-ref", "--format=%(objectname) %(worktreepath)", name), &line, err) < 0)
		return -1;
	char *user = line;
	const char *old = strsep(&user, " ");
	if (same_text(old, tip))
		return 1;
	int forward = user && *user ? 0 : git_contains(git, tip, old, err);
	if (forward > 0)
		ref_transaction_add(ledger, TRANSACTION_IDLE_BRANCH, git, name, old, tip);
	return forward;
}

char *import_branch_aside(const struct project *project, const struct repository *repository, const char *id,
			  struct ref_transaction *ledger)
{
	char *name = xasprintf("refs/" IMPORT_BRANCH_FAMILY "/%s/%.12s", project->files.sandbox.name, id);
	if (!refname_host_has(repository, name) && !ref_transaction_moves(ledger, &repository->git, name))
		ref_transaction_add(ledger, TRANSACTION_REF, &repository->git, name, NULL, id);
	return name;
}

void import_branch_note(struct project *project, const struct repository *repository, const struct update *update,
			const char *landed)
{
	const struct checkout *checkout = repository_worked_in(repository, update);
	if (checkout)
		imports_add(&project->imports, &checkout->git, checkout->host.id, update->new, landed, update->ref);
}

int import_branch_find_obstacles(const struct checkout *checkout, struct update *update, const char *tip,
				 struct error *err)
{
	const struct git *git = &checkout->git;
	AUTO_FREE char *fork = NULL;
	AUTO(differences) incoming = { 0 };
	AUTO(strv) lines = { 0 };
	if ((checkout->host.id && git_ask(git, ARGV("merge-base", checkout->host.id, tip), &fork, err) < 0) ||
	    differences_between(git, fork, tip, &incoming, err) < 0 ||
	    git_list(git,
		     ARGV("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all",
			  "--ignore-submodules"),
		     NULL, '\0', &lines, err) < 0)
		return -1;
	vec_each(line, &lines)
		if (strlen(*line) > strlen("XY ") && differences_find(&incoming, *line + strlen("XY ")))
			strv_add(&update->in_the_way, *line + strlen("XY "));
	return 0;
}

/* A branch that is named just "agentwrap" leaves no room below it. */
static char *import_branch(const struct repository *repository, const char *sandbox, unsigned number)
{
	AUTO_FREE char *stem = !refname_host_has(repository, FAMILY) ? xasprintf(FAMILY "/%s", sandbox)
			       : streq(sandbox, DEFAULT_NAME)        ? xstrdup(FAMILY "-" DEFAULT_NAME)
							      : xasprintf(FAMILY "-" DEFAULT_NAME "-%s", sandbox);
	return number == 1 ? take_ptr(&stem) : xasprintf("%s-%u", stem, number);
}

int import_branch_update(struct project *project, struct repository *repository, struct update *update,
			 struct ref_transaction *ledger, struct error *err)
{
	AUTO_FREE char *tip = xstrdup(update->new);
	const struct checkout *checkout = repository_worked_in(repository, update);
	bool sign = project->policy->sign_imports;
	if ((sign || update->true_parent) && !project->policy->dry_run &&
	    rewrite_commits(repository, update, sign, &tip, err) < 0)
		return -1;
	if (checkout && import_branch_find_obstacles(checkout, update, tip, err) < 0)
		return -1;

	for (unsigned number = 1; !update->landing; number++) {
		AUTO_FREE char *name = import_branch(repository, project->files.sandbox.name, number);
		int fits =
			is_spoken_for(repository, name) ? 0 : try_branch(&repository->git, name, tip, ledger, err);
		if (fits < 0)
			return -1;
		if (fits)
			update->landing = take_ptr(&name);
	}
	import_branch_note(project, repository, update, tip);
	return 0;
}

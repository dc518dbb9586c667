#include "sync/git/import_branch.h"

#include "base/text.h"
#include "sync/git/rewrite.h"

#define FAMILY "refs/heads/" IMPORT_BRANCH_PREFIX

static bool is_spoken_for(const struct repository *repository, const char *name)
{
	vec_each(update, &repository->updates)
		if (same_text(update->import_branch, name) ||
		    (!update->blocked && !update->refused && streq(update->ref, name)))
			return true;
	return false;
}

/* Returns 1 if the branch holds tip, or will once the ledger is applied. */
static int try_branch(const struct git *git, const char *name, const char *tip, struct ref_transaction *transaction,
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
		ref_transaction_add(transaction, TRANSACTION_IDLE_BRANCH, git, name, old, tip);
	return forward;
}

char *import_keep_object(const struct project *project, const struct repository *repository, const char *id,
			 struct ref_transaction *transaction)
{
	char *name = xasprintf("refs/" IMPORT_BRANCH_PREFIX "/%s/%.12s", project->files.sandbox.name, id);
	if (!repository_host_has_ref(repository, name) &&
	    !ref_transaction_moves(transaction, &repository->git, name))
		ref_transaction_add(transaction, TRANSACTION_REF, &repository->git, name, NULL, id);
	return name;
}

void import_add_record(struct project *project, const struct repository *repository,
		       const struct ref_update *update, const char *landed)
{
	const struct checkout *checkout = repository_worked_in(repository, update);
	if (checkout)
		import_records_add(&project->imports, &checkout->git, checkout->host.id, update->new, landed,
				   update->ref);
}

int import_find_uncommitted(const struct checkout *checkout, struct ref_update *update, const char *tip,
			    struct error *err)
{
	const struct git *git = &checkout->git;
	AUTO_FREE char *fork = NULL;
	AUTO(index_diff) incoming = { 0 };
	AUTO(strv) lines = { 0 };
	if ((checkout->host.id && git_ask(git, ARGV("merge-base", checkout->host.id, tip), &fork, err) < 0) ||
	    index_diff_commits(git, fork, tip, &incoming, err) < 0 ||
	    git_list(git,
		     ARGV("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all",
			  "--ignore-submodules"),
		     NULL, '\0', &lines, err) < 0)
		return -1;
	vec_each(line, &lines)
		if (strlen(*line) > strlen("XY ") && index_diff_find(&incoming, *line + strlen("XY ")))
			strv_add(&update->uncommitted, *line + strlen("XY "));
	return 0;
}

/* A branch that is named just "agentwrap" leaves no room below it. */
static char *import_branch(const struct repository *repository, const char *sandbox, unsigned number)
{
	AUTO_FREE char *stem = !repository_host_has_ref(repository, FAMILY) ? xasprintf(FAMILY "/%s", sandbox)
			       : streq(sandbox, DEFAULT_NAME)               ? xstrdup(FAMILY "-" DEFAULT_NAME)
							      : xasprintf(FAMILY "-" DEFAULT_NAME "-%s", sandbox);
	return number == 1 ? take_ptr(&stem) : xasprintf("%s-%u", stem, number);
}

int import_to_branch(struct project *project, struct repository *repository, struct ref_update *update,
		     struct ref_transaction *transaction, struct error *err)
{
	AUTO_FREE char *tip = xstrdup(update->new);
	const struct checkout *checkout = repository_worked_in(repository, update);
	bool sign = project->policy->sign_imports;
	if ((sign || update->actual_parent) && !project->policy->dry_run &&
	    rewrite_commits(repository, update, sign, &tip, err) < 0)
		return -1;
	if (checkout && import_find_uncommitted(checkout, update, tip, err) < 0)
		return -1;

	for (unsigned number = 1; !update->import_branch; number++) {
		AUTO_FREE char *name = import_branch(repository, project->files.sandbox.name, number);
		int fits = is_spoken_for(repository, name)
				   ? 0
				   : try_branch(&repository->git, name, tip, transaction, err);
		if (fits < 0)
			return -1;
		if (fits)
			update->import_branch = take_ptr(&name);
	}
	import_add_record(project, repository, update, tip);
	return 0;
}

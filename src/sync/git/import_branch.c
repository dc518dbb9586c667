#include "sync/git/import_branch.h"

#include "base/path.h"
#include "base/text.h"
#include "sync/files/select.h"
#include "sync/git/objects.h"
#include "sync/git/rewrite.h"

#define PREFIX "refs/heads/" IMPORT_BRANCH_PREFIX

static bool is_name_taken(const struct repository *repository, const char *name)
{
	vec_each(update, &repository->updates)
		if (same_text(update->import_branch, name) ||
		    (!update->blocked && !update->refused && streq(update->ref, name)))
			return true;
	return false;
}

/* Returns 1 if the branch holds tip, or will once the transaction is applied. */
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

void import_add_record(struct project *project, const struct repository *repository, struct ref_update *update,
		       const char *host_tip)
{
	const struct checkout *checkout = repository_worked_in(repository, update);
	if (!checkout)
		return;
	update->was_passed_over = import_records_was_passed_over(&project->imports, update->new, checkout->host.id);
	import_records_add(&project->imports, &checkout->git, checkout->host.id, update->new, host_tip,
			   update->ref);
}

int import_find_uncommitted(const struct project *project, const struct checkout *checkout,
			    struct ref_update *update, const char *tip, struct error *err)
{
	const struct git *git = &checkout->git;
	AUTO_FREE char *fork = NULL;
	AUTO(index_diff) incoming = { 0 };
	AUTO(strv) lines = { 0 };
	if ((checkout->host.id && git_ask(git, ARGV("merge-base", checkout->host.id, tip), &fork, err) < 0) ||
	    index_diff_commits(git, checkout_needs_switch(checkout, update) ? checkout->host.id : fork, tip,
			       &incoming, err) < 0 ||
	    git_list(git,
		     ARGV("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignored",
			  "--ignore-submodules"),
		     NULL, '\0', &lines, err) < 0)
		return -1;
	vec_each(line, &lines) {
		const char *path = *line + strnlen(*line, strlen("XY "));
		if (!index_diff_find(&incoming, path) || (**line == '!' && project_hides(project, git, path)))
			continue;
		const struct change *change = checkout_change(checkout, &project->files, path);
		vec_push(&update->uncommitted,
			 (struct uncommitted){ .path = xstrdup(path),
					       .untracked = **line == '?' || **line == '!',
					       .conflicts = change && change->conflict,
					       .superseded = change && change->host_is_base && !change->conflict });
	}
	return 0;
}

/* A submodule is a directory, and leaves alone what is in it. */
static bool writes_file(const struct index_diff_entry *entry)
{
	return entry && *entry->new && !text_after(entry->new, "160000 ");
}

/* A merge moves what one side added to a directory along with the other side's rename of that directory. */
static int list_relocated(const struct git *git, const char *fork, const char *renaming, const char *adding,
			  struct index_diff *out, struct error *err)
{
	AUTO(strv) renames = { 0 };
	AUTO_FREE char *previous = NULL;
	AUTO(index_diff) changed = { 0 };
	if (git_list(git,
		     ARGV("diff-tree", "-r", "-z", "-M", "-l0", "--diff-filter=R", "--name-status", fork, renaming,
			  "--"),
		     NULL, '\0', &renames, err) < 0 ||
	    index_diff_commits(git, fork, adding, &changed, err) < 0)
		return -1;
	for (size_t i = 0; i + 2 < renames.len; i += 3) {
		AUTO_FREE char *old = path_parent(renames.items[i + 1]);
		AUTO_FREE char *new = path_parent(renames.items[i + 2]);
		AUTO_FREE char *pair = xasprintf("%s//%s", old, new);
		if (same_text(pair, previous))
			continue;
		replace_text(&previous, take_ptr(&pair));
		for (; *old && !streq(old, new);
		     replace_text(&old, path_parent(old)), replace_text(&new, path_parent(new)))
			vec_each(entry, &changed) {
				const char *rest = *entry->old ? NULL : path_below(entry->path, old);
				AUTO_FREE char *path = rest ? path_join(new, rest) : NULL;
				if (path)
					index_diff_add(out, path, "", entry->new);
			}
	}
	index_diff_sort(out);
	return 0;
}

int import_find_overwritten(const struct git *git, const char *from, const char *to, const char *merged_into,
			    struct strv *paths, struct error *err)
{
	AUTO(index_diff) incoming = { 0 };
	AUTO(strv) untracked = { 0 };
	if (index_diff_commits(git, from, to, &incoming, err) < 0 ||
	    git_list(git, ARGV("ls-files", "--others", "-z"), NULL, '\0', &untracked, err) < 0)
		return -1;
	if (from && merged_into && untracked.len &&
	    (list_relocated(git, from, merged_into, to, &incoming, err) < 0 ||
	     list_relocated(git, from, to, merged_into, &incoming, err) < 0))
		return -1;
	strv_sort(&untracked);
	/* The paths need not be equal: a file can take the place of a directory, or the reverse. */
	vec_each(path, &untracked)
		for (AUTO_FREE char *above = xstrdup(*path); *above; replace_text(&above, path_parent(above)))
			if (writes_file(index_diff_find(&incoming, above)))
				strv_add(paths, *path);
	vec_each(entry, &incoming)
		for (AUTO_FREE char *above = xstrdup(entry->path); *entry->new &&*above;
		     replace_text(&above, path_parent(above)))
			if (strv_has_sorted(&untracked, above))
				strv_add(paths, above);
	strv_sort_unique(paths);
	return 0;
}

/* If the host has a branch named just "agentwrap", git allows no "agentwrap/NAME", so a dash is used. */
static char *branch_name(const struct repository *repository, const char *sandbox, unsigned number)
{
	AUTO_FREE char *stem = !repository_host_has_ref(repository, PREFIX) ? xasprintf(PREFIX "/%s", sandbox)
			       : streq(sandbox, DEFAULT_NAME)               ? xstrdup(PREFIX "-" DEFAULT_NAME)
							      : xasprintf(PREFIX "-" DEFAULT_NAME "-%s", sandbox);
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
	if (checkout && import_find_uncommitted(project, checkout, update, tip, err) < 0)
		return -1;

	for (unsigned number = 1; !update->import_branch; number++) {
		AUTO_FREE char *name = branch_name(repository, project->files.sandbox.name, number);
		int fits = is_name_taken(repository, name)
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

static bool is_ours_to_drop(const struct project *project, const struct repository *repository, const char *name,
			    const char *id)
{
	vec_each(checkout, &repository->checkouts)
		if (same_text(checkout->ours.branch, name))
			return false;
	import_records_each(record, &project->imports)
		if (!*record[IMPORTED_MERGED] && streq(record[IMPORTED_HOST_TIP], id))
			return !repository_find_update(repository, name) && !is_name_taken(repository, name);
	return false;
}

int import_drop_branches(const struct project *project, const struct repository *repository,
			 const struct ref_update *update, struct ref_transaction *transaction, struct error *err)
{
	AUTO(strv) lines = { 0 };
	if (!ref_update_has_commits(update) || !import_records_any_waiting(&project->imports))
		return 0;
	AUTO_FREE char *first = branch_name(repository, project->files.sandbox.name, 1);
	AUTO_FREE char *numbered = xasprintf("%s-[0-9]*", first);
	if (git_list(&repository->git,
		     ARGV("for-each-ref", "--format=%(refname) %(objectname) %(worktreepath)", "--merged",
			  update->new, first, numbered),
		     NULL, '\n', &lines, err) < 0)
		return -1;
	vec_each(line, &lines) {
		char *user = *line;
		const char *name = strsep(&user, " ");
		const char *id = strsep(&user, " ");
		if (id && !(user && *user) && is_ours_to_drop(project, repository, name, id) &&
		    !ref_transaction_moves(transaction, &repository->git, name))
			ref_transaction_add(transaction, TRANSACTION_IDLE_BRANCH, &repository->git, name, id, NULL);
	}
	return 0;
}

/* Git itself refuses to touch a file that the host has edited, ignored or not. */
static void fast_forward(struct project *project, const struct repository *repository, struct ref_update *update,
			 struct ref_transaction *transaction)
{
	const struct checkout *checkout = repository_checked_out_in(repository, update);
	AUTO(error) refusal = { 0 };
	if (checkout && import_find_uncommitted(project, checkout, update, update->new, &refusal) < 0)
		set_reason_once(&update->blocked, "%s", refusal.text);
	if (update->uncommitted.len)
		set_reason_once(&update->blocked, "the host has uncommitted changes in %s",
				update->uncommitted.items->path);
	if (checkout && checkout->unfinished)
		set_reason_once(&update->blocked, "%s is unfinished in the sandbox", checkout->unfinished);
	if (checkout && checkout->host.branch && streq(update->ref, "HEAD"))
		set_reason_once(&update->blocked, "its commits are on no branch");
	if (update->blocked)
		return;
	if (!checkout)
		ref_transaction_add(transaction, TRANSACTION_IDLE_BRANCH, &repository->git, update->ref,
				    update->old, update->new);
	else if (!project->policy->dry_run && git_run(&checkout->git,
						      ARGV("merge", "--quiet", "--ff-only", "--no-autostash",
							   "--no-overwrite-ignore", update->new),
						      NULL, NULL, &refusal) < 0)
		set_reason_once(&update->blocked, "%s", refusal.text);
	update->applied = !update->blocked;
	if (update->applied)
		import_add_record(project, repository, update, update->new);
}

static int import_repository(struct project *project, struct repository *repository, enum import how,
			     struct error *err)
{
	const struct policy *policy = project->policy;
	AUTO(ref_transaction) transaction = { 0 };
	if (repository->excluded || repository->held_unseen || !repository_count_commits(repository))
		return 0;
	if (objects_install(project, repository, err) < 0)
		return -1;
	vec_each(update, &repository->updates) {
		if (!ref_update_has_commits(update) || update->held)
			continue;
		if (how == IMPORT_FF_ONLY && !policy->sign_imports)
			fast_forward(project, repository, update, &transaction);
		else if (import_to_branch(project, repository, update, &transaction, err) < 0)
			return -1;
	}
	if (policy->dry_run)
		return 0;
	return import_records_save(&project->imports, &project->files.sandbox, err) < 0
		       ? -1
		       : ref_transaction_apply(&transaction, err);
}

int import_commits(struct project *project, enum import how, struct error *err)
{
	vec_each(repository, &project->repositories)
		if (import_repository(project, repository, how, err) < 0)
			return fail_context(err, "%s", repository->git.dir);
	return 0;
}

static int records_submodule(const struct repository *repository, struct error *err)
{
	AUTO(buf) commits = { 0 };
	AUTO(buf) changed = { 0 };
	vec_each(update, &repository->updates)
		for (size_t i = 0; (update->applied || update->import_branch) && i < update->commits.len; i++)
			buf_printf(&commits, "%s\n", update->commits.items[i].id);
	if (commits.len &&
	    git_run(&repository->git,
		    ARGV("diff-tree", "--stdin", "-r", "-m", "--root", "--raw", "--ignore-submodules=none"),
		    &commits, &changed, err) < 0)
		return -1;
	return strstr(buf_text(&changed), " 160000 ") != NULL;
}

static int choose_submodules(const struct repository *repository, struct error *err)
{
	struct changes *changes = &repository->layer->changes;
	AUTO_FREE char *modules = path_join(repository->dir, "modules");
	const char *made = NULL; /* the new directory that the change lies in */
	int any = 0;
	vec_each(change, changes) {
		if (!path_within(change->path, modules) || change->internal || change->held || change->conflict)
			continue;
		if (!made || !path_within(change->path, made))
			made = change_makes_directory(change) ? change->path : NULL;
		if (made && !any && (any = records_submodule(repository, err)) <= 0)
			return any;
		change->chosen = made;
	}
	select_consistent(changes);
	return any;
}

int import_choose_submodules(struct project *project, struct error *err)
{
	int any = 0;
	vec_each(repository, &project->repositories) {
		int chose = choose_submodules(repository, err);
		if (chose < 0)
			return fail_context(err, "%s", repository->git.dir);
		any |= chose;
	}
	return any;
}

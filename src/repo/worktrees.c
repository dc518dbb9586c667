#include "repo/worktrees.h"

#include <errno.h>

#include "base/path.h"
#include "base/text.h"
#include "git/files.h"
#include "git/ledger.h"
#include "repo/objects.h"
#include "store/kept.h"
#include "sys/file.h"
#include "sys/tree.h"

/* True too of what cannot be told. */
bool worktree_is_kept(const struct project *project, const char *top)
{
	struct stat status;
	AUTO_FD int dir = kept_open(project->files.sandbox.dir, top);
	if (dir < 0)
		return errno != ENOENT && errno != ENOTDIR && errno != ELOOP;
	return file_status(dir, ".git", &status) < 0 || status.st_mode;
}

bool worktrees_are_beside(const struct repository *repository)
{
	vec_each(checkout, &repository->checkouts)
		if (checkout->beside)
			return true;
	return false;
}

bool worktrees_need(const struct repository *repository, const struct change *change)
{
	enum role role = gitdir_role(path_below(change->path, repository->dir));
	vec_each(checkout, &repository->checkouts)
		if (checkout->beside && change->ours.mode &&
		    (role == ROLE_OBJECTS || role == ROLE_LFS || path_within(change->path, checkout->dir) ||
		     path_within(checkout->dir, change->path)))
			return true;
	return false;
}

bool worktrees_use(const struct repository *repository, const char *ref)
{
	vec_each(checkout, &repository->checkouts)
		if (checkout->beside && same_text(checkout->ours.branch, ref))
			return true;
	return false;
}

static int write_line(int dir, const char *name, const char *prefix, const char *value)
{
	AUTO_FREE char *line = xasprintf("%s%s\n", prefix, value);
	AUTO_FD int file = file_remove(dir, name) < 0 ? -1 : git_make_file(dir, name, O_EXCL);
	return file < 0 ? -1 : write_all(file, line, strlen(line));
}

/* Sets *dir to a new record. The sandbox keeps its own, which one of the same name would be mixed up with. */
static int write_record(const struct repository *repository, const struct checkout *checkout, char **dir)
{
	for (unsigned number = 1; !*dir; number++) {
		AUTO_FREE char *name = xasprintf("%s%u", checkout->dir, number);
		const struct workspace *workspace = &repository->store->workspace;
		if (!file_exists(workspace->project, name) && !file_exists(workspace->upper, name))
			*dir = path_join(repository->store->sandbox.project, name);
	}
	AUTO_FREE char *entry = path_join(checkout->beside, ".git");
	AUTO_FD int root = dir_open(AT_FDCWD, repository->git.dir);
	AUTO_FD int record = root < 0 ? -1 : git_make_directory(root, path_below(*dir, repository->git.dir));
	if (record < 0 || write_line(record, "commondir", "", "../..") < 0 ||
	    write_line(record, "gitdir", "", entry) < 0)
		return -1;
	AUTO_FD int table = repository->refs.in_table ? git_make_directory(record, "reftable") : -1;
	if (repository->refs.in_table && table < 0)
		return -1;
	return write_line(record, "HEAD", "ref: ", "refs/heads/unborn"); /* until git sets it */
}

/* Returns 1 if the host's branch is, or now is, where the work tree has it, and is free to be checked out. */
static int bring_branch(const struct repository *repository, const struct head *ours, struct error *err)
{
	AUTO(ledger) ledger = { 0 };
	AUTO_FREE char *user = NULL;
	const struct update *update = ours->branch ? repository_update(repository, ours) : NULL;
	if (!ours->branch || !text_after(ours->branch, "refs/heads/") ||
	    (update && (update->objection || update->refusal)))
		return 0;
	if (git_ask(&repository->git, ARGV("for-each-ref", "--format=%(worktreepath)", ours->branch), &user, err) <
	    0)
		return -1;
	if (user && *user)
		return 0;
	if (update)
		ledger_add(&ledger, LEDGER_IDLE_BRANCH, &repository->git, update->ref, update->old, update->new);
	return ledger_apply(&ledger, err) < 0 ? -1 : 1;
}

static int hand_over(const struct repository *repository, const struct checkout *checkout, struct error *err)
{
	const struct head *ours = &checkout->ours;
	AUTO_FD int root = dir_open(AT_FDCWD, "/");
	AUTO_FD int top = dir_walk(root, checkout->beside + 1, false);
	int on_branch = top < 0 ? fail_errno(err, "cannot open it") : bring_branch(repository, ours, err);
	if (on_branch < 0)
		return -1;
	if (!on_branch && !ours->id)
		return fail(err, "its HEAD is garbled");
	AUTO_FREE char *dir = NULL;
	if (write_record(repository, checkout, &dir) < 0 || write_line(top, ".git", "gitdir: ", dir) < 0)
		return fail_errno(err, "cannot write %s", dir);
	if (ours->branch && !on_branch)
		report_note(repository->store->workspace.report,
			    "%s is on a detached HEAD, since the host's %s cannot follow", checkout->beside,
			    ref_short_name(ours->branch));

	AUTO(git) git = git_at(dir, checkout->beside);
	const char *tree = checkout->tree ? checkout->tree : ours->id;
	if (git_run(&git,
		    on_branch ? ARGV("symbolic-ref", "HEAD", ours->branch)
			      : ARGV("update-ref", "--no-deref", "HEAD", ours->id),
		    NULL, NULL, err) < 0 ||
	    (tree && git_run(&git, ARGV("read-tree", tree), NULL, NULL, err) < 0))
		return -1;
	return index_advance(&git, &checkout->intended, err);
}

int worktrees_hand_over(struct project *project, const char *entry, struct error *err)
{
	vec_each(repository, &project->repositories)
		vec_each(checkout, &repository->checkouts) {
			if (project->policy->dry_run || !checkout->beside || !path_within(checkout->beside, entry))
				continue;
			if (!repository->problem && objects_install(project, repository, err) < 0)
				return -1;
			if (repository->problem)
				return fail(
					err,
					"%s is no work tree on the host, since git's state in the sandbox cannot be read: %s",
					checkout->beside, repository->problem);
			if (hand_over(repository, checkout, err) < 0)
				return fail_context(err, "cannot make %s a work tree on the host",
						    checkout->beside);
		}
	return 0;
}

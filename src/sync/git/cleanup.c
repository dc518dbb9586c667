#include "sync/git/cleanup.h"

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "sync/git/index_merge.h"
#include "sync/git/objects.h"
#include "sync/git/reflog.h"
#include "sync/kept/worktrees.h"

enum keep { KEEP_NOTHING, KEEP_STAGED, KEEP_ALL };

static enum keep worth_keeping(const struct repository *repository)
{
	enum keep keep =
		repository->updates.len || repository->unfetched || repository->problem ? KEEP_ALL : KEEP_NOTHING;
	vec_each(checkout, &repository->checkouts) {
		if (checkout->moves || checkout->unfinished || checkout->is_behind ||
		    checkout_is_synced_as_files(checkout))
			keep = KEEP_ALL;
		else if (checkout->staged.len && keep == KEEP_NOTHING)
			keep = KEEP_STAGED;
	}
	return keep;
}

/* After a mistaken reset, HEAD's log and the objects are the only way back to the commits. */
static bool keeps_reflog_commits(const struct repository *repository, const struct change *change,
				 enum gitdir_role role)
{
	vec_each(checkout, &repository->checkouts) {
		AUTO_FREE char *log = checkout->has_unreachable ? path_join(checkout->dir, "logs/HEAD") : NULL;
		if (log && change->ours.mode && (role == ROLE_OBJECTS || path_within(log, change->path)))
			return true;
	}
	return false;
}

/* Whether it is Git LFS content that only the sandbox has, or a directory that holds some. */
static bool holds_lfs_content(const struct changes *changes, const struct change *change)
{
	const struct change *end = changes_skip_below(changes, change);
	while (change < end && !(S_ISREG(change->ours.mode) && !change->host.mode))
		change++;
	return change < end;
}

static bool is_dropped(const struct repository *repository, const struct change *change, enum keep keep)
{
	enum gitdir_role role = gitdir_role(path_below(change->path, repository->dir));
	/* A lock that a killed git left would stop every later one. */
	if (S_ISREG(change->ours.mode) && text_ends_with(change->path, ".lock"))
		return true;
	if (keeps_reflog_commits(repository, change, role) || worktrees_need(repository, change) ||
	    (role == ROLE_LFS && holds_lfs_content(&repository->layer->changes, change)))
		return false;
	/* Hiding an object gains nothing, and a deleted directory would hide the host's next ones too. */
	if (role == ROLE_OBJECTS || role == ROLE_LFS)
		return keep == KEEP_NOTHING || !change->ours.mode;
	return keep == KEEP_NOTHING || (keep == KEEP_STAGED && role == ROLE_REFS);
}

static int drop_git_files(const struct project *project, const struct repository *repository, enum keep keep,
			  struct error *err)
{
	const struct pending *layer = repository->layer;
	AUTO(cursor) upper = CURSOR(layer->workspace.upper);
	vec_each(change, &layer->changes) {
		if (!repository_owns(&project->repositories, repository, change) ||
		    !is_dropped(repository, change, keep) ||
		    (S_ISDIR(change->ours.mode) &&
		     repository_holds_another(&project->repositories, repository, change)))
			continue;
		int dir = cursor_parent(&upper, change->path, false);
		if (dir >= 0 && layer_remove(layer->sandbox.engine, dir, path_name(change->path)) < 0)
			return fail_errno(err, "cannot drop %s from %s", change->path, layer->sandbox.path);
	}
	return 0;
}

static int clean_up_index(const struct project *project, const struct repository *repository,
			  const struct checkout *checkout, enum keep keep, struct error *err)
{
	const struct change *index = repository_change(repository, checkout->dir, "index");
	if (!index || checkout->sandbox_only || keep == KEEP_NOTHING)
		return 0;
	AUTO_FREE char *path = path_join(checkout->git.dir, "index");
	AUTO_FD int host = index->host_is_base ? file_open_regular(AT_FDCWD, path) : -1;
	if (index_merge_keep_base(project, checkout->git.dir, host, err) < 0)
		return -1;
	/* Where the sandbox goes on seeing the host's HEAD, its index has to keep up with that. */
	if (checkout->moves || checkout->unfinished || checkout->is_behind || repository->problem ||
	    repository_head_update(repository, &checkout->ours) ||
	    !index_merge_is_stale(project, checkout->git.dir))
		return 0;
	return index_merge_rebuild(project, repository->layer, &checkout->git, NULL, &checkout->staged, err);
}

static int detach(const struct repository *repository, const struct checkout *checkout, struct error *err)
{
	const struct workspace *workspace = &repository->layer->workspace;
	AUTO_FREE char *text = refs_format_loose(checkout->ours.id);
	AUTO_FD int dir = dir_walk(workspace->upper, checkout->dir, false);
	if (dir < 0 || file_replace(dir, "HEAD", text, strlen(text), true) < 0)
		return fail_errno(err, "cannot write git's HEAD in %s", workspace->sandbox->path);
	report_note(workspace->report,
		    "the host has moved or deleted %s, so inside %s stays at %.7s, on a detached HEAD",
		    refs_short_name(checkout->lost_branch),
		    checkout->kept_at ? checkout->kept_at : checkout->git.top, checkout->ours.id);
	return 0;
}

/* This has to run before any file is dropped. */
static int clean_up_head(const struct repository *repository, struct checkout *checkout, enum keep keep,
			 struct error *err)
{
	AUTO(strv) unreachable = { 0 };
	if (repository->problem || (checkout->sandbox_only && !checkout->kept_at))
		return 0;
	/* During a run a kept work tree holds on to its branch; see sync/live/write_back.c. */
	if (checkout->kept_at && repository->layer->sandbox.original)
		return 0;
	if (checkout->lost_branch && (keep == KEEP_ALL || checkout->kept_at) && !repository->refs.uses_reftable &&
	    detach(repository, checkout, err) < 0)
		return -1;
	if (keep == KEEP_ALL || checkout->kept_at || repository->refs.uses_reftable)
		return 0;
	if (reflog_find_unreachable(repository, checkout, &unreachable, err) < 0)
		return -1;
	checkout->has_unreachable = unreachable.len;
	return unreachable.len && !checkout->has_host_log ? reflog_append_from_host(repository, checkout, NULL, err)
							  : 0;
}

/* A ref with nothing pending is dropped, so that the sandbox sees the host's again. */
static int clean_up_refs(const struct repository *repository, enum keep keep, struct error *err)
{
	AUTO(strv) kept = { 0 };
	vec_each(item, &repository->refs.own) {
		AUTO_FREE char *name = refs_name_of(*item);
		if (keep == KEEP_ALL &&
		    (repository_find_update(repository, name) || repository_is_unfinished(repository) ||
		     refs_is_transient(name) || *refs_value_of(*item) == '@' ||
		     (repository->unfetched && text_after(name, "refs/remotes/"))))
			strv_add(&kept, *item);
	}
	vec_each(checkout, &repository->checkouts) {
		const struct head *ours = &checkout->ours;
		if (checkout->is_behind && ours->branch && ours->id && !refs_find(&kept, ours->branch))
			strv_take(&kept, xasprintf("%s %s", ours->branch, ours->id));
		strv_sort(&kept);
	}
	return changed_refs_isolate(repository, &kept, err);
}

/* Returns 1 if its refs have to be checked again before the next run. */
static int clean_up_repository(const struct project *project, const struct repository *repository, enum keep keep,
			       struct error *err)
{
	vec_each(checkout, &repository->checkouts)
		if (clean_up_head(repository, checkout, keep, err) < 0 ||
		    (checkout->kept_at && worktrees_repair_record(repository, checkout, err) < 0))
			return -1;
	if (drop_git_files(project, repository, keep, err) < 0)
		return -1;
	vec_each(checkout, &repository->checkouts)
		if (clean_up_index(project, repository, checkout, keep, err) < 0)
			return -1;
	if (keep != KEEP_ALL && !worktrees_any_kept(repository))
		return 0;
	objects_keep_unpushed(repository);
	return repository->scratch && !repository->problem && clean_up_refs(repository, keep, err) < 0 ? -1 : 1;
}

bool git_cleanup_is_due(const struct project *project)
{
	project_each_layer(layer, project)
		if (ref_bases_exist(layer->sandbox.dir))
			return true;
	return false;
}

int git_cleanup(struct project *project, struct error *err)
{
	bool kept = false;
	project_each_layer(layer, project) {
		AUTO(strv) watched = { 0 };
		vec_each(repository, &project->repositories) {
			enum keep keep = worth_keeping(repository);
			kept |= keep == KEEP_ALL;
			int due = repository->layer == layer ? clean_up_repository(project, repository, keep, err)
							     : 0;
			if (due < 0)
				return -1;
			if (due)
				strv_add(&watched, repository->dir);
		}
		ref_bases_keep_only(layer->sandbox.dir, &watched);
	}
	if (kept || !project->imports.fields.len)
		return 0;
	import_records_free(&project->imports);
	return import_records_save(&project->imports, &project->files.sandbox, err);
}

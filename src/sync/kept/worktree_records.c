#include "sync/kept/worktree_records.h"

#include <errno.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "state/kept.h"
#include "sync/files/copy.h"
#include "sync/files/layer_write.h"
#include "sync/git/create_as_owner.h"
#include "sync/kept/worktrees.h"

#define LOCK_REASON "agentwrap keeps it in "
#define COPY_REASON "agentwrap needs it during a run of "

/* The .git file is updated first. After a crash the record is still found, and gets the same new name. */
static int rename_record(const struct project *project, int records, const char *path, const char *top)
{
	AUTO_FREE char *renamed = NULL;
	for (unsigned number = 1; !renamed; number++) {
		renamed = xasprintf("%s-sandbox%u", path, number);
		if (file_exists(AT_FDCWD, renamed) || file_exists(records, path_name(renamed)))
			replace_text(&renamed, NULL);
	}
	AUTO_FREE char *line = xasprintf("gitdir: %s\n", renamed);
	AUTO_FD int tree = kept_open(project->files.sandbox.dir, top);
	if (tree < 0)
		return 0; /* It lies in the project, and is synced as files. */
	if (file_replace(tree, ".git", line, strlen(line), true) < 0)
		return -1;
	return rename_to_vacant(records, path_name(path), records, path_name(renamed));
}

static int rename_if_clashing(const struct project *project, int records, const char *path)
{
	AUTO_FD int record = file_exists(AT_FDCWD, path) ? dir_open(records, path_name(path)) : -1;
	/* Git writes commondir only when it makes a record. */
	AUTO_FD int made = record < 0 ? -1 : file_open_regular(record, "commondir");
	AUTO_FREE char *named = made < 0 ? NULL : work_tree_named_by(record, path);
	AUTO_FREE char *top = named ? worktrees_locate(project, path, named) : NULL;
	return top ? rename_record(project, records, path, top) : 0;
}

/* Calls act for each record in the layer. doing is for the error. */
static int each_record(const struct project *project, int (*act)(const struct project *, int, const char *),
		       const char *doing, struct error *err)
{
	const struct pending *layer = project_git_layer(project);
	AUTO_FREE char *all = project->location.common ? path_join(project->location.common, "worktrees") : NULL;
	const char *below = all ? path_below(all, layer->sandbox.project) : NULL;
	AUTO(strv) names = { 0 };
	AUTO_FD int records =
		below && layer->workspace.upper >= 0 ? dir_walk(layer->workspace.upper, below, false) : -1;
	if (records < 0 || dir_list(records, &names) < 0)
		return 0;
	vec_each(name, &names) {
		AUTO_FREE char *path = path_join(all, *name);
		if (act(project, records, path) < 0)
			return fail_errno(err, "cannot %s the sandbox's %s", doing, path);
	}
	return 0;
}

int worktree_records_rename_clashes(const struct project *project, struct error *err)
{
	return each_record(project, rename_if_clashing, "rename", err);
}

static bool is_kept(const struct project *project, const char *path, const char *top)
{
	AUTO_FREE char *named = NULL;
	AUTO_FD int tree = kept_open(sandbox_original(&project->files.sandbox)->dir, top);
	return tree >= 0 && work_tree_at(tree, top, &named) && same_text(named, path);
}

/* HEAD is detached, since a commit on the branch would move that under the host's work tree. */
static int copy_to_host(const struct project *project, int records, const char *path)
{
	const struct workspace *workspace = &project_git_layer(project)->workspace;
	const char *name = path_name(path);
	AUTO_FD int own = dir_open(records, name);
	AUTO_FREE char *top = work_tree_named_by(own, path);
	if (!top || !file_exists(AT_FDCWD, top) || file_exists(AT_FDCWD, path) || !is_kept(project, path, top))
		return 0;
	AUTO_FREE char *id = refs_last_logged(own, "logs/HEAD");
	if (!id)
		return 0;

	AUTO_FREE char *head = refs_format_loose(id);
	AUTO_FREE char *reason = xasprintf(COPY_REASON "%s\n", project->files.sandbox.path);
	struct copy_options options = { workspace->owner, workspace->report };
	AUTO_FD int common = dir_open(AT_FDCWD, project->location.common);
	AUTO_FD int all = common < 0 ? -1 : create_as_owner_directory(common, "worktrees");
	if (all < 0 || file_replace(own, "HEAD", head, strlen(head), true) < 0 ||
	    file_replace(own, "locked", reason, strlen(reason), true) < 0)
		return -1;
	report_note(workspace->report, "the host has %s too, so inside it is on a detached HEAD", top);
	return copy_tree(&options, records, all, name);
}

static bool is_temporary_copy(const struct project *project, int records, const char *name)
{
	AUTO(buf) reason = { 0 };
	AUTO_FREE char *ours = xasprintf(COPY_REASON "%s\n", project->files.sandbox.path);
	AUTO_FD int record = dir_open(records, name);
	return record >= 0 && content_load((struct dir_entry){ record, "locked", S_IFREG }, &reason) == 0 &&
	       streq(buf_text(&reason), ours);
}

static int move_back(const struct project *project, int records, const char *path)
{
	const struct workspace *workspace = &project_git_layer(project)->workspace;
	const char *name = path_name(path);
	struct copy_options options = { workspace->owner, workspace->report };
	AUTO_FREE char *parent = path_parent(path);
	AUTO_FD int all = dir_open(AT_FDCWD, parent);
	if (is_temporary_copy(project, all, name) &&
	    (tree_remove(records, name) < 0 || copy_tree(&options, all, records, name) < 0 ||
	     tree_remove(all, name) < 0))
		return -1;
	AUTO_FD int own = is_temporary_copy(project, records, name) ? dir_open(records, name) : -1;
	return own < 0 ? 0 : file_remove(own, "locked");
}

int worktree_records_copy_to_host(const struct project *project, struct error *err)
{
	return each_record(project, copy_to_host, "give the host", err);
}

int worktree_records_move_back(const struct project *project, struct error *err)
{
	return each_record(project, move_back, "take back", err);
}

/* Two work trees cannot share an index: after a commit in one, the other's files would take it back. */
static int give_own_record(const struct project *project, const char *path)
{
	const struct pending *layer = project_git_layer(project);
	AUTO_FREE char *all = path_parent(path);
	const char *common = path_below(project->location.common, layer->sandbox.project);
	if (!common || layer->workspace.upper < 0)
		return 0;
	struct copy_options options = { layer->workspace.owner, layer->workspace.report };
	AUTO_FD int from = dir_open(AT_FDCWD, all);
	AUTO_FD int records = layer_write_directory(&layer->workspace, path_below(all, layer->sandbox.project));
	if (from < 0 || records < 0 || tree_remove(records, path_name(path)) < 0 ||
	    copy_tree(&options, from, records, path_name(path)) < 0 ||
	    rename_if_clashing(project, records, path) < 0)
		return -1;

	/* Saving a file of ref bases makes the next run check the branch first (git_cleanup_is_due()). */
	AUTO(strv) bases = { 0 };
	return ref_bases_load(&bases, layer->sandbox.dir, common) < 0
		       ? -1
		       : ref_bases_save(&bases, layer->sandbox.dir, common);
}

static void update_lock(const struct project *project, int record, const char *path, bool may_lock)
{
	AUTO(buf) reason = { 0 };
	AUTO_FREE char *ours = xasprintf(LOCK_REASON "%s\n", project->files.sandbox.path);
	AUTO_FREE char *top = work_tree_named_by(record, path);
	if (!top)
		return;
	bool on_host = file_exists(AT_FDCWD, top);
	bool is_needed = !on_host && is_kept(project, path, top);
	AUTO_FD int lock = is_needed && may_lock ? create_as_owner_file(record, "locked", O_EXCL) : -1;
	if (lock >= 0)
		write_all(lock, ours, strlen(ours));
	/* The reason may name the place that the sandbox had before its project was moved. */
	if (!is_needed && content_load((struct dir_entry){ record, "locked", S_IFREG }, &reason) == 0 &&
	    text_after(buf_text(&reason), on_host ? LOCK_REASON : ours))
		file_remove(record, "locked");
	if (on_host && !may_lock && is_kept(project, path, top) && give_own_record(project, path) < 0)
		report_warning(project->files.workspace.report,
			       "the sandbox's %s shares its index with the host's: %s; delete it in a run", top,
			       strerror(errno));
}

static void update_locks(const struct project *project, bool may_lock)
{
	AUTO(strv) names = { 0 };
	AUTO_FREE char *all = project->location.common ? path_join(project->location.common, "worktrees") : NULL;
	AUTO_FD int records = all && !project->policy->dry_run ? dir_open(AT_FDCWD, all) : -1;
	if (records < 0 || dir_list(records, &names) < 0)
		return;
	vec_each(name, &names) {
		AUTO_FREE char *path = path_join(all, *name);
		AUTO_FD int record = dir_open(records, *name);
		update_lock(project, record, path, may_lock);
	}
}

void worktree_records_lock(const struct project *project)
{
	update_locks(project, true);
}

void worktree_records_unlock(const struct project *project)
{
	update_locks(project, false);
}

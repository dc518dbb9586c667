#include "repo/kept_records.h"

#include <errno.h>

#include "base/path.h"
#include "base/text.h"
#include "change/mirror.h"
#include "change/plant.h"
#include "git/files.h"
#include "repo/worktrees.h"
#include "store/kept.h"
#include "sys/file.h"
#include "sys/tree.h"

#define LOCK_REASON "agentwrap keeps it in "

/* The work tree is told first. If the rename is cut short, it is still found, and gets the same name next time. */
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

static int separate(const struct project *project, int records, const char *path)
{
	AUTO_FD int record = file_exists(AT_FDCWD, path) ? dir_open(records, path_name(path)) : -1;
	/* Git writes commondir only when it makes a record. */
	AUTO_FD int made = record < 0 ? -1 : file_open_regular(record, "commondir");
	AUTO_FREE char *named = made < 0 ? NULL : work_tree_named_by(record, path);
	AUTO_FREE char *top = named ? worktree_locate(project, path, named) : NULL;
	return top ? rename_record(project, records, path, top) : 0;
}

static const struct pending *store_of(const struct project *project)
{
	return project->git.sandbox.project ? &project->git : &project->files;
}

int kept_records_separate(const struct project *project, struct error *err)
{
	const struct pending *store = store_of(project);
	AUTO_FREE char *all = project->place.common ? path_join(project->place.common, "worktrees") : NULL;
	const char *below = all ? path_below(all, store->sandbox.project) : NULL;
	AUTO(strv) names = { 0 };
	AUTO_FD int records =
		below && store->workspace.upper >= 0 ? dir_walk(store->workspace.upper, below, false) : -1;
	if (records < 0 || dir_list(records, &names) < 0)
		return 0;
	vec_each(name, &names) {
		AUTO_FREE char *path = path_join(all, *name);
		if (separate(project, records, path) < 0)
			return fail_errno(err, "cannot tell the sandbox's %s from the host's", path);
	}
	return 0;
}

static bool is_kept(const struct project *project, const char *path, const char *top)
{
	AUTO_FREE char *named = NULL;
	AUTO_FD int tree = kept_open(project->files.sandbox.dir, top);
	return tree >= 0 && work_tree_at(tree, top, &named) && same_text(named, path);
}

/* Two work trees cannot share an index: after a commit in one, the other's files would take it back. */
static int give_own_record(const struct project *project, const char *path)
{
	const struct pending *store = store_of(project);
	AUTO_FREE char *all = path_parent(path);
	const char *common = path_below(project->place.common, store->sandbox.project);
	if (!common || store->workspace.upper < 0)
		return 0;
	struct mirror mirror = { store->workspace.owner, store->workspace.report };
	AUTO_FD int from = dir_open(AT_FDCWD, all);
	AUTO_FD int records = plant_directory(&store->workspace, path_below(all, store->sandbox.project));
	if (from < 0 || records < 0 || tree_remove(records, path_name(path)) < 0 ||
	    mirror_entry(&mirror, from, records, path_name(path)) < 0 || separate(project, records, path) < 0)
		return -1;

	/* With a file of bases, the next run begins with a look at the branch. */
	AUTO(strv) bases = { 0 };
	return ref_bases_load(&bases, store->sandbox.dir, common) < 0
		       ? -1
		       : ref_bases_save(&bases, store->sandbox.dir, common);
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
	AUTO_FD int lock = is_needed && may_lock ? git_make_file(record, "locked", O_EXCL) : -1;
	if (lock >= 0)
		write_all(lock, ours, strlen(ours));
	/* The reason may name the place that the sandbox had before its project was moved. */
	if (!is_needed && content_load((struct entry){ record, "locked", S_IFREG }, &reason) == 0 &&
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
	AUTO_FREE char *all = project->place.common ? path_join(project->place.common, "worktrees") : NULL;
	AUTO_FD int records = all && !project->policy->dry_run ? dir_open(AT_FDCWD, all) : -1;
	if (records < 0 || dir_list(records, &names) < 0)
		return;
	vec_each(name, &names) {
		AUTO_FREE char *path = path_join(all, *name);
		AUTO_FD int record = dir_open(records, *name);
		update_lock(project, record, path, may_lock);
	}
}

void kept_records_lock(const struct project *project)
{
	update_locks(project, true);
}

void kept_records_unlock(const struct project *project)
{
	update_locks(project, false);
}

#include "cmd/project/moved.h"

#include <errno.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "cmd/project/sandbox_status.h"
#include "state/dir_identity.h"
#include "state/kept.h"
#include "state/lock.h"
#include "state/relocate.h"
#include "state/running.h"
#include "sync/files/baseline.h"
#include "sync/git/refs.h"

/* Returns 1 if it has a file like one that the sandbox changed, 0 if not, and -1 if the sandbox changed none. */
static int has_a_base(int dir, const struct sandbox *sandbox)
{
	enum { RECORD_LIMIT = 1000 };
	AUTO(baseline) baseline = { 0 };
	int found = -1;
	for (int left = RECORD_LIMIT, result = baseline_open(&baseline, sandbox->dir);
	     result >= 0 && baseline.path && left--; result = baseline_advance(&baseline)) {
		struct stat status;
		if (!S_ISREG(baseline.base.stat.mode) || text_after(baseline.path, ".git/"))
			continue;
		if (file_status(dir, baseline.path, &status) == 0 && S_ISREG(status.st_mode) &&
		    status.st_size == baseline.base.stat.size)
			return 1;
		found = 0;
	}
	return found;
}

/* A rename keeps the time of birth, and a faithful copy is born later than it was last changed. */
static bool has_old_times(int dir, const struct sandbox *sandbox, time_t last_run)
{
	struct stat used = { 0 };
	fstat(sandbox->dir, &used);
	struct statx status = { 0 };
	if (statx(dir, "", AT_EMPTY_PATH, STATX_BTIME | STATX_MTIME, &status) < 0 ||
	    !(status.stx_mask & STATX_BTIME))
		return true;
	struct timespec born = { status.stx_btime.tv_sec, status.stx_btime.tv_nsec };
	struct timespec changed = { status.stx_mtime.tv_sec, status.stx_mtime.tv_nsec };
	return (born.tv_sec <= last_run && nanoseconds(born) < nanoseconds(used.st_mtim)) ||
	       nanoseconds(changed) < nanoseconds(born);
}

static bool history_began_since(int dir, time_t last_run)
{
	AUTO(strv) entries = { 0 };
	refs_read_log(dir, ".git/logs/HEAD", &entries);
	const char *date = entries.len && strstr(entries.items[0], "\tcommit (initial)")
				   ? strstr(entries.items[0], "> ")
				   : NULL;
	return date && strtoll(date + strlen("> "), NULL, 10) >= last_run;
}

/* Whether a directory of another name can be the vanished project, to judge by what it holds. */
static bool contents_match(const char *directory, const struct sandbox *sandbox, time_t last_run)
{
	AUTO_FD int dir = dir_open(AT_FDCWD, directory);
	if (dir < 0)
		return false;
	int has_base = has_a_base(dir, sandbox);
	return has_base &&
	       (has_old_times(dir, sandbox, last_run) || (has_base > 0 && !history_began_since(dir, last_run)));
}

static bool holds_anything(const struct sandbox *sandbox)
{
	return sandbox->dir >= 0 && (sandbox_holds_work(sandbox) || kept_holds_work(sandbox->dir));
}

/* A directory that is mounted in two places has not moved, and has a sandbox for each. */
static bool has_left(const struct sandbox_list_entry *entry)
{
	AUTO_FREE char *there = entry->inode ? inode_of(entry->project) : NULL;
	return entry->inode && (!there || inodes_differ(there, entry->inode));
}

bool moved_has_sandbox(const struct context *context, const char *path)
{
	AUTO(sandbox_list) all = { 0 };
	AUTO_FREE char *inode = inode_of(path);
	if (inode)
		sandbox_list_load(&all, &context->state, NULL);
	vec_each(entry, &all)
		if (same_text(entry->inode, inode) && has_left(entry))
			return true;
	return false;
}

/* The sandbox of a directory that has lost its path waits under one that does not exist. */
static int give_spare_path(const struct context *context, const struct sandbox *sandbox, struct error *err)
{
	AUTO_FREE char *path = NULL;
	for (int number = 1; !path; number++) {
		AUTO(sandbox_list) taken = { 0 };
		path = xasprintf("%s.~%d~", sandbox->project, number);
		sandbox_list_load(&taken, &context->state, path);
		sandbox_list_keep_named(&taken, sandbox->name);
		if (taken.len || file_exists(AT_FDCWD, path))
			replace_text(&path, NULL);
	}
	struct sandbox_list_entry entry = { sandbox->project, sandbox->name, (char *)path_name(sandbox->path) };
	if (holds_anything(sandbox))
		report_note(context->report,
			    "the sandbox that %s had was made for another directory, and is now that of %s",
			    sandbox->label, path);
	return relocate_sandbox(&context->state, &entry, path, err);
}

/* Returns 1 if it moved, and 0 if path has a sandbox of that name which has to stay. */
static int move(const struct context *context, const struct sandbox_list_entry *entry, const char *path,
		struct error *err)
{
	AUTO(sandbox) present = SANDBOX_INIT;
	if (sandbox_find_named(&present, &context->state, path, entry->name, err) < 0)
		return -1;
	AUTO_FREE char *inode = present.dir < 0 ? NULL : link_read(present.dir, INODE);
	bool stays = inode ? !inodes_differ(inode, entry->inode) : holds_anything(&present);
	if (stays)
		return 0;
	if ((present.dir >= 0 && give_spare_path(context, &present, err) < 0) ||
	    relocate_sandbox(&context->state, entry, path, err) < 0)
		return -1;
	AUTO_FREE char *from = path_abbreviate(entry->project, context->user->real_home);
	report_note(context->report, "%s has been moved, and its sandbox is now that of %s", from, present.label);
	return 1;
}

char *moved_search(const struct sandbox_list_entry *entry)
{
	return has_left(entry) ? inode_search(entry->inode, entry->project) : NULL;
}

/* Returns whether its directory was found. What cannot be done now is done by the first action there. */
static bool follow_to_new_path(const struct context *context, const struct sandbox_list_entry *entry)
{
	AUTO(error) later = { 0 };
	AUTO_FREE char *path = moved_search(entry);
	if (path && !path_within(path, context->user->real_state))
		move(context, entry, path, &later);
	return path;
}

void moved_follow_all(const struct context *context)
{
	AUTO(sandbox_list) all = { 0 };
	sandbox_list_load(&all, &context->state, NULL);
	vec_each(entry, &all)
		follow_to_new_path(context, entry);
}

static int follow_run(const struct context *context, const struct sandbox_list_entry *entry, char **path,
		      struct error *err)
{
	error_free(err);
	if (!action_of(context->policy)->joins_run)
		return fail(
			err,
			"%s was moved here from %s while its sandbox is in use; let that end, or stop it with --abort",
			*path, entry->project);
	replace_text(path, xstrdup(entry->project));
	return 1;
}

static int move_here(const struct context *context, const struct sandbox *own, const char *inode, char **path,
		     struct error *err)
{
	AUTO(sandbox_list) all = { 0 };
	sandbox_list_load(&all, &context->state, NULL);
	int brought = 0;
	vec_each(entry, &all) {
		bool is_wanted = streq(entry->name, own->name);
		/* One that records this path already may have been left under its old name by a kill. */
		if (!same_text(entry->inode, inode) || !(has_left(entry) || streq(entry->project, *path)))
			continue;
		int moved = move(context, entry, *path, err);
		if (moved < 0 && is_wanted)
			return err->code == EBUSY ? follow_run(context, entry, path, err) : -1;
		error_free(err);
		brought |= moved > 0 && is_wanted;
	}
	return brought;
}

static int follow_project(const struct context *context, const struct sandbox *own, char **path, struct error *err)
{
	AUTO_FREE char *inode = inode_of(own->project);
	AUTO_FREE char *recorded = own->dir < 0 ? NULL : link_read(own->dir, INODE);
	if (!inode || (recorded && !inodes_differ(inode, recorded)))
		return 0;

	AUTO(sandbox_list) earlier = { 0 };
	bool was_found = false;
	sandbox_list_load(&earlier, &context->state, own->project);
	vec_each(entry, &earlier)
		if (follow_to_new_path(context, entry) && streq(entry->name, own->name))
			was_found = true;
	int brought = move_here(context, own, inode, path, err);
	if (brought || (was_found && !file_exists(AT_FDCWD, own->path)))
		return brought < 0 ? -1 : 1;
	if (recorded && holds_anything(own) && !sandbox_holder(own))
		report_note(context->report,
			    "%s is not the directory that its sandbox's changes were made on; they are compared "
			    "with what is there now",
			    own->label);
	return 0;
}

static int follow_git_directory(struct project *project, struct error *err)
{
	struct sandbox *whole = &project->files.sandbox;
	const struct sandbox *part = &project->git.sandbox;
	AUTO_FREE char *inode = part->project && part->dir < 0 ? inode_of(part->project) : NULL;
	AUTO(strv) names = { 0 };
	sandbox_dir_list_parts(inode ? whole->dir : -1, &names);
	vec_each(name, &names) {
		AUTO_FREE char *link = path_join(*name, INODE);
		AUTO_FREE char *recorded = link_read(whole->dir, link);
		if (!same_text(recorded, inode))
			continue;
		if (relocate_part(whole, *name, part, err) == 0)
			return 1;
		if (err->code != EBUSY)
			return -1;
		error_free(err);
	}
	return 0;
}

int moved_follow(const struct context *context, struct project *project, char **path, struct error *err)
{
	if (path_within(*path, context->user->real_state))
		return 0;
	int followed = follow_project(context, &project->files.sandbox, path, err);
	return followed ? followed : follow_git_directory(project, err);
}

static time_t birth_of(int dir, const char *name, bool or_rename)
{
	struct statx status = { 0 };
	statx(dir, name, AT_EMPTY_PATH, STATX_BTIME | STATX_CTIME, &status);
	return or_rename || !(status.stx_mask & STATX_BTIME) ? status.stx_ctime.tv_sec : status.stx_btime.tv_sec;
}

/*
 * The project may be a copy of the vanished one, or the same where no inode was recorded, if it has the same name
 * or has come since the last run there and looks like it. One with a sandbox of its own is suspected only in the
 * same directory.
 */
static bool may_have_become(const struct sandbox *other, bool has_inode, const struct sandbox *own)
{
	AUTO(strv) command = { 0 };
	time_t last_run = running_read_command(other, &command);
	if (own->dir >= 0 && birth_of(own->dir, "", false) < last_run)
		return false;
	if (streq(path_name(other->project), path_name(own->project)))
		return true;
	AUTO_FREE char *parent = path_parent(own->project);
	AUTO_FREE char *other_parent = path_parent(other->project);
	return birth_of(AT_FDCWD, own->project, !has_inode) >= last_run &&
	       (own->dir < 0 || streq(parent, other_parent)) && contents_match(own->project, other, last_run);
}

static void warn_of_other(struct context *context, const struct sandbox *own, const char *inode,
			  const struct sandbox_list_entry *entry)
{
	AUTO(sandbox) other = SANDBOX_INIT;
	AUTO(error) unreadable = { 0 };
	struct state named = { context->user, context->state.dir, entry->name };
	if (sandbox_open(&other, &named, entry->project, entry->directory, &unreadable) < 0)
		return;
	AUTO_FREE char *former = link_read(other.dir, FORMER_INODE);
	bool was_here = inode && (same_text(former, inode) || (same_text(entry->inode, inode) && has_left(entry)));
	bool is_gone = sandbox_status_of(&other) == SANDBOX_ORPHANED;
	if (!(was_here || (is_gone && may_have_become(&other, entry->inode, own))) || !holds_anything(&other))
		return;
	context->changes_may_be_elsewhere = true;
	if (is_gone)
		report_warning(context->report,
			       "%s is gone, and its sandbox %s has pending changes; if %s is that project, move it "
			       "back to sync them",
			       other.label, other.path, own->project);
	else
		report_warning(
			context->report,
			"this directory was once %s, whose sandbox %s has pending changes; review them there",
			other.label, other.path);
}

/* As after a move of its repository, until git worktree repair has run. */
static void warn_of_lost_git_directory(struct context *context, const struct project *project)
{
	const struct sandbox *own = &project->files.sandbox;
	if (!sandbox_has_part_with_layer(own, &project->git.sandbox) || !file_exists(AT_FDCWD, own->project))
		return;
	context->changes_may_be_elsewhere = true;
	report_warning(context->report,
		       "%s has changes to a git directory that %s no longer leads to; move the repository back, or "
		       "run git worktree repair in it",
		       own->path, own->label);
}

void moved_warn_of_others(struct context *context, const struct project *project)
{
	const struct action_info *action = action_of(context->policy);
	const struct sandbox *own = &project->files.sandbox;
	if (action->runs_command ? own->dir >= 0 : action->ignores_changes)
		return;
	warn_of_lost_git_directory(context, project);
	if (sandbox_has_layer(own) || path_within(own->project, context->user->real_state) ||
	    (action->deletes_sandbox && own->dir >= 0) || context->policy->serving.on)
		return;
	AUTO(sandbox_list) all = { 0 };
	AUTO_FREE char *inode = inode_of(own->project);
	sandbox_list_load(&all, &context->state, NULL);
	vec_each(entry, &all)
		if (!streq(entry->project, own->project))
			warn_of_other(context, own, inode, entry);
}

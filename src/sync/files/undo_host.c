#include "sync/files/undo_host.h"

#include <errno.h>
#include <stdio.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "sync/files/apply.h"
#include "sync/files/copy.h"

enum host_state { HOST_HAS_OLD, HOST_HAS_NEW, HOST_HAS_NOTHING, HOST_HAS_CHANGED };

/* Compares contents, since a copy from another file system has a new inode, and git rewrites unchanged files. */
static bool holds_the_same(const struct stat_data *now, struct dir_entry host, const struct stat_data *expected,
			   int dir, const char *name)
{
	return now->mode == expected->mode && now->size == expected->size &&
	       content_same(host, (struct dir_entry){ dir, name, now->mode }) == 1;
}

/* Whether stat data alone shows that the entry is what the step wrote. An edit can restore the size and mtime. */
static bool is_untouched(const struct journal *journal, const struct change *step, const struct stat_data *now)
{
	if (!stat_data_matches(&step->ours, now))
		return false;
	if (!S_ISREG(now->mode))
		return true;
	/* A merged file has no copy in the layer to be compared with, so its ctime is trusted without a margin. */
	if (step->merged || step->partial)
		return !journal->applied || now->ctime <= journal->applied;
	return journal->applied && !changed_since(now->ctime, journal->applied);
}

static enum host_state state_of(const struct journal *journal, const struct change *step, int dir, int layer,
				struct stat_data *now)
{
	struct stat status;
	if (file_status(dir, path_name(step->path), &status) < 0)
		return HOST_HAS_CHANGED;
	*now = stat_data_of(&status);

	AUTO_FREE char *saved = journal_saved_name(journal, step);
	struct dir_entry host = { dir, path_name(step->path), now->mode };
	if (stat_data_matches(&step->host, now) || holds_the_same(now, host, &step->host, journal->old, saved))
		return HOST_HAS_OLD;
	if (!now->mode) /* Deleted by the step, or cleared on the way; or deleted by the user since. */
		return same_type(step->host.mode, step->ours.mode) ? HOST_HAS_CHANGED : HOST_HAS_NOTHING;
	bool own = is_untouched(journal, step, now) || holds_the_same(now, host, &step->ours, layer, host.name);
	return own ? HOST_HAS_NEW : HOST_HAS_CHANGED;
}

struct reverting {
	struct journal *journal;
	struct cursor host;
	struct cursor layer; /* the sandbox's entries: in the layer, or in the undo store once the sync is done */
	bool durable;
	bool inode_changed; /* an entry came back with another inode */
};

static void reverting_free(struct reverting *reverting)
{
	cursor_free(&reverting->host);
	cursor_free(&reverting->layer);
	close_fd(&reverting->layer.root);
}

static struct reverting reverting_for(struct journal *journal)
{
	int parent = journal->phase == PHASE_COMMITTING ? journal->workspace->sandbox->dir : journal->dir;
	return (struct reverting){ journal, CURSOR(journal->workspace->project), CURSOR(dir_open(parent, "upper")),
				   apply_flushes_each_file(journal), false };
}

static enum host_state examine(struct reverting *reverting, const struct change *step, struct stat_data *now)
{
	int dir = cursor_parent(&reverting->host, step->path, false);
	return state_of(reverting->journal, step, dir, cursor_parent(&reverting->layer, step->path, false), now);
}

/* Removes what the step made, unless the old entry can simply be renamed over it. */
static int remove_new_entry(struct reverting *reverting, struct change *step)
{
	struct stat_data now;
	enum host_state state = examine(reverting, step, &now);
	step->conflict = state == HOST_HAS_CHANGED;
	if (state != HOST_HAS_NEW || (step->host.mode && !S_ISDIR(step->host.mode) && !S_ISDIR(now.mode)))
		return 0;
	if (unlinkat(reverting->host.dir, path_name(step->path), S_ISDIR(now.mode) ? AT_REMOVEDIR : 0) == 0)
		return 0;
	step->conflict = true;
	return errno == ENOTEMPTY || errno == EEXIST ? 0 : -1;
}

static int move_saved_entry(const struct reverting *reverting, const struct change *step, int dir)
{
	const struct journal *journal = reverting->journal;
	AUTO_FREE char *saved = journal_saved_name(journal, step);
	AUTO_FREE char *temporary = journal_temporary_name(journal, step);
	struct dir_entry old = { journal->old, saved, step->host.mode };
	if (copy_entry_or_link(journal->workspace->owner, old, dir, temporary, reverting->durable) < 0)
		return -1;
	return renameat(dir, temporary, dir, path_name(step->path));
}

static int restore_old_entry(struct reverting *reverting, struct change *step)
{
	struct stat_data now;
	if (step->conflict || !step->host.mode)
		return 0;
	enum host_state state = examine(reverting, step, &now);
	int dir = reverting->host.dir;
	bool mode_only = change_keeps_directory(step);
	step->conflict = state == HOST_HAS_CHANGED || dir < 0;
	if (step->conflict || mode_only)
		return 0;

	struct stat status;
	if ((state != HOST_HAS_OLD && move_saved_entry(reverting, step, dir) < 0) ||
	    file_status(dir, path_name(step->path), &status) < 0)
		return -1;
	if (S_ISREG(step->host.mode) && status.st_ino != step->host.inode) {
		step->host = stat_data_of(&status);
		reverting->inode_changed = true;
	}
	return 0;
}

/* Sets a directory's mode and time. This comes last, since it had to be writable, and each write set its time. */
static int finish_directory(struct reverting *reverting, const struct change *step)
{
	if (step->conflict || !S_ISDIR(step->host.mode))
		return 0;
	struct stat status;
	AUTO_FD int dir = dir_open(cursor_parent(&reverting->host, step->path, false), path_name(step->path));
	if (dir < 0 || fstat(dir, &status) < 0)
		return -1;
	/* Any other mode was set by the user, and stays. */
	bool remade = !S_ISDIR(step->ours.mode);
	if (synced_mode(status.st_mode) != (remade ? S_IFDIR | 0700 : step->ours.mode))
		return 0;
	struct timespec times[] = { { .tv_nsec = UTIME_OMIT }, timespec_of(step->host.mtime) };
	return remade && futimens(dir, times) < 0 ? -1 : fchmod(dir, step->host.mode & ALLPERMS);
}

static int fail_step(const struct journal *journal, const struct change *step, struct error *err)
{
	return fail_errno(err, "cannot restore %s/%s", journal->workspace->sandbox->label, step->path);
}

int undo_host(struct journal *journal, struct error *err)
{
	AUTO(reverting) reverting = reverting_for(journal);
	vec_each_reverse(step, &journal->steps)
		if (!step->internal && remove_new_entry(&reverting, step) < 0)
			return fail_step(journal, step, err);
	cursor_free(&reverting.host);
	vec_each(step, &journal->steps)
		if (!step->internal && restore_old_entry(&reverting, step) < 0)
			return fail_step(journal, step, err);
	vec_each_reverse(step, &journal->steps)
		if (!step->internal && finish_directory(&reverting, step) < 0)
			return fail_step(journal, step, err);
	/* A failure is ignored: at worst, a crash then causes a needless conflict. */
	if (reverting.inode_changed)
		journal_write_steps(journal);
	return 0;
}

void undo_host_predict(struct journal *journal)
{
	AUTO(reverting) reverting = reverting_for(journal);
	struct stat_data now;
	vec_each(step, &journal->steps)
		step->conflict = !step->internal && examine(&reverting, step, &now) == HOST_HAS_CHANGED;
}

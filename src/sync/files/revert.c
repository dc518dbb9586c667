#include "sync/files/revert.h"

#include <errno.h>
#include <stdio.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "sync/files/apply.h"
#include "sync/files/copy.h"

enum standing { STANDING_OLD, STANDING_NEW, STANDING_VACANT, STANDING_FOREIGN };

/* A copy that came back from another file system has a new inode, and git rewrites files without changing them. */
static bool holds_the_same(const struct stat_data *now, struct dir_entry host, const struct stat_data *expected,
			   int dir, const char *name)
{
	return now->mode == expected->mode && now->size == expected->size &&
	       content_same(host, (struct dir_entry){ dir, name, now->mode }) == 1;
}

/* Whether the entry is the step's own with no need to read it. An edit can put the size and mtime back. */
static bool is_untouched(const struct journal *journal, const struct change *step, const struct stat_data *now)
{
	if (!stat_data_matches(&step->ours, now))
		return false;
	if (!S_ISREG(now->mode))
		return true;
	/* A merge has no twin in the layer to be compared with, so it gets the benefit of any doubt. */
	if (step->merged || step->partial)
		return !journal->applied || now->ctime <= journal->applied;
	return journal->applied && !changed_since(now->ctime, journal->applied);
}

static enum standing standing_of(const struct journal *journal, const struct change *step, int dir, int layer,
				 struct stat_data *now)
{
	struct stat status;
	if (file_status(dir, path_name(step->path), &status) < 0)
		return STANDING_FOREIGN;
	*now = stat_data_of(&status);

	AUTO_FREE char *saved = journal_saved_name(journal, step);
	struct dir_entry host = { dir, path_name(step->path), now->mode };
	if (stat_data_matches(&step->host, now) || holds_the_same(now, host, &step->host, journal->old, saved))
		return STANDING_OLD;
	if (!now->mode) /* Deleted by the step, or cleared on the way; or deleted by the user since. */
		return same_type(step->host.mode, step->ours.mode) ? STANDING_FOREIGN : STANDING_VACANT;
	bool own = is_untouched(journal, step, now) || holds_the_same(now, host, &step->ours, layer, host.name);
	return own ? STANDING_NEW : STANDING_FOREIGN;
}

struct reverting {
	struct journal *journal;
	struct cursor host;
	struct cursor layer; /* where the sandbox's entries are: on the shelf, once the sync was done */
	bool durable;
	bool renumbered; /* an entry came back with another inode */
};

static void reverting_free(struct reverting *reverting)
{
	cursor_free(&reverting->host);
	cursor_free(&reverting->layer);
	close_fd(&reverting->layer.root);
}

static struct reverting reverting_for(struct journal *journal)
{
	int holder = journal->phase == PHASE_COMMITTING ? journal->workspace->sandbox->dir : journal->dir;
	return (struct reverting){ journal, CURSOR(journal->workspace->project), CURSOR(dir_open(holder, "upper")),
				   apply_flushes_each_file(journal), false };
}

static enum standing examine(struct reverting *reverting, const struct change *step, struct stat_data *now)
{
	int dir = cursor_parent(&reverting->host, step->path, false);
	return standing_of(reverting->journal, step, dir, cursor_parent(&reverting->layer, step->path, false), now);
}

/* Removes what the step made, unless the old entry can simply be renamed over it. */
static int take_away(struct reverting *reverting, struct change *step)
{
	struct stat_data now;
	enum standing standing = examine(reverting, step, &now);
	step->conflict = standing == STANDING_FOREIGN;
	if (standing != STANDING_NEW || (step->host.mode && !S_ISDIR(step->host.mode) && !S_ISDIR(now.mode)))
		return 0;
	if (unlinkat(reverting->host.dir, path_name(step->path), S_ISDIR(now.mode) ? AT_REMOVEDIR : 0) == 0)
		return 0;
	step->conflict = true;
	return errno == ENOTEMPTY || errno == EEXIST ? 0 : -1;
}

static int restore_entry(const struct reverting *reverting, const struct change *step, int dir)
{
	const struct journal *journal = reverting->journal;
	AUTO_FREE char *saved = journal_saved_name(journal, step);
	AUTO_FREE char *temporary = journal_temporary_name(journal, step);
	struct dir_entry old = { journal->old, saved, step->host.mode };
	struct copy_source likeness = { old, NULL, old, journal->workspace->owner, reverting->durable };
	struct stat_data copy;
	if (S_ISDIR(old.mode)) {
		if (mkdirat(dir, temporary, 0700) < 0 ||
		    copy_entry_ownership(likeness.owner, old, (struct dir_entry){ dir, temporary, old.mode }) < 0)
			return -1;
	} else if (linkat(old.dir, saved, dir, temporary, 0) < 0 &&
		   copy_entry(&likeness, dir, temporary, &copy) < 0) {
		return -1;
	}
	return renameat(dir, temporary, dir, path_name(step->path));
}

static int put_back(struct reverting *reverting, struct change *step)
{
	struct stat_data now;
	if (step->conflict || !step->host.mode)
		return 0;
	enum standing standing = examine(reverting, step, &now);
	int dir = reverting->host.dir;
	bool mode_only = S_ISDIR(step->host.mode) && S_ISDIR(step->ours.mode);
	step->conflict = standing == STANDING_FOREIGN || dir < 0;
	if (step->conflict || mode_only)
		return 0;

	struct stat status;
	if ((standing != STANDING_OLD && restore_entry(reverting, step, dir) < 0) ||
	    file_status(dir, path_name(step->path), &status) < 0)
		return -1;
	if (S_ISREG(step->host.mode) && status.st_ino != step->host.inode) {
		step->host = stat_data_of(&status);
		reverting->renumbered = true;
	}
	return 0;
}

/* Last, since until now the directory had to be writable and its time kept moving. */
static int finish_directory(struct reverting *reverting, const struct change *step)
{
	if (step->conflict || !S_ISDIR(step->host.mode))
		return 0;
	struct stat status;
	AUTO_FD int dir = dir_open(cursor_parent(&reverting->host, step->path, false), path_name(step->path));
	if (dir < 0 || fstat(dir, &status) < 0)
		return -1;
	/* Any other mode is the user's doing. */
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

int revert_host(struct journal *journal, struct error *err)
{
	AUTO(reverting) reverting = reverting_for(journal);
	vec_each_reverse(step, &journal->steps)
		if (!step->internal && take_away(&reverting, step) < 0)
			return fail_step(journal, step, err);
	cursor_free(&reverting.host);
	vec_each(step, &journal->steps)
		if (!step->internal && put_back(&reverting, step) < 0)
			return fail_step(journal, step, err);
	vec_each_reverse(step, &journal->steps)
		if (!step->internal && finish_directory(&reverting, step) < 0)
			return fail_step(journal, step, err);
	/* Unchecked: without it, a crash makes no worse than a needless conflict. */
	if (reverting.renumbered)
		journal_write_steps(journal);
	return 0;
}

void revert_predict(struct journal *journal)
{
	AUTO(reverting) reverting = reverting_for(journal);
	struct stat_data now;
	vec_each(step, &journal->steps)
		step->conflict = !step->internal && examine(&reverting, step, &now) == STANDING_FOREIGN;
}

#include "change/revert.h"

#include <errno.h>
#include <stdio.h>

#include "base/path.h"
#include "change/duplicate.h"
#include "sys/file.h"
#include "sys/tree.h"

enum standing { STANDING_OLD, STANDING_NEW, STANDING_VACANT, STANDING_FOREIGN };

/* A copy that came back from another file system has a new inode, and git rewrites files without changing them. */
static bool is_like(const struct identity *now, struct entry host, const struct identity *expected,
		    struct entry twin)
{
	if (identity_matches(expected, now))
		return true;
	return now->mode == expected->mode && now->size == expected->size && content_same(host, twin) == 1;
}

static enum standing standing_of(const struct journal *journal, const struct change *step, int dir, int shelf,
				 struct identity *now)
{
	struct stat status;
	if (file_status(dir, path_name(step->path), &status) < 0)
		return STANDING_FOREIGN;
	*now = identity_of(&status);

	AUTO_FREE char *saved = journal_saved_name(journal, step);
	struct entry host = { dir, path_name(step->path), now->mode };
	if (is_like(now, host, &step->host, (struct entry){ journal->old, saved, now->mode }))
		return STANDING_OLD;
	if (!now->mode) /* Deleted by the step, or cleared on the way; or deleted by the user since. */
		return same_type(step->host.mode, step->ours.mode) ? STANDING_FOREIGN : STANDING_VACANT;
	return is_like(now, host, &step->ours, (struct entry){ shelf, host.name, now->mode }) ? STANDING_NEW
											      : STANDING_FOREIGN;
}

struct reverting {
	struct journal *journal;
	struct cursor host;
	struct cursor shelf; /* where the layer's entries went */
};

static void reverting_free(struct reverting *reverting)
{
	cursor_free(&reverting->host);
	cursor_free(&reverting->shelf);
	close_fd(&reverting->shelf.root);
}

static struct reverting reverting_for(struct journal *journal)
{
	return (struct reverting){ journal, CURSOR(journal->workspace->project),
				   CURSOR(dir_open(journal->dir, "upper")) };
}

static enum standing examine(struct reverting *reverting, const struct change *step, struct identity *now)
{
	int dir = cursor_parent(&reverting->host, step->path, false);
	return standing_of(reverting->journal, step, dir, cursor_parent(&reverting->shelf, step->path, false), now);
}

/* Removes what the step made, unless the old entry can simply be renamed over it. */
static int take_away(struct reverting *reverting, struct change *step)
{
	struct identity now;
	enum standing standing = examine(reverting, step, &now);
	step->conflict = standing == STANDING_FOREIGN;
	if (standing != STANDING_NEW || (step->host.mode && !S_ISDIR(step->host.mode) && !S_ISDIR(now.mode)))
		return 0;
	if (unlinkat(reverting->host.dir, path_name(step->path), S_ISDIR(now.mode) ? AT_REMOVEDIR : 0) == 0)
		return 0;
	step->conflict = true;
	return errno == ENOTEMPTY || errno == EEXIST ? 0 : -1;
}

static int restore_entry(const struct journal *journal, const struct change *step, int dir)
{
	AUTO_FREE char *saved = journal_saved_name(journal, step);
	AUTO_FREE char *temporary = journal_temporary_name(journal, step);
	struct entry old = { journal->old, saved, step->host.mode };
	struct identity copy;
	if (tree_remove(dir, temporary) < 0)
		return -1;
	if (linkat(journal->old, saved, dir, temporary, 0) < 0 &&
	    duplicate(&(struct likeness){ old, NULL, old, journal->workspace->owner }, dir, temporary, &copy) < 0)
		return -1;
	return renameat(dir, temporary, dir, path_name(step->path));
}

static int put_back(struct reverting *reverting, struct change *step)
{
	struct identity now;
	if (step->conflict || !step->host.mode)
		return 0;
	enum standing standing = examine(reverting, step, &now);
	int dir = reverting->host.dir;
	step->conflict = standing == STANDING_FOREIGN || dir < 0;
	if (step->conflict)
		return 0;

	const char *name = path_name(step->path);
	if (S_ISDIR(step->host.mode))
		return standing == STANDING_OLD ? 0 : mkdirat(dir, name, 0700);

	struct stat status;
	if ((standing != STANDING_OLD && restore_entry(reverting->journal, step, dir) < 0) ||
	    file_status(dir, name, &status) < 0)
		return -1;
	step->host = identity_of(&status);
	return 0;
}

static int restore_mode(struct reverting *reverting, const struct change *step)
{
	if (step->conflict || !S_ISDIR(step->host.mode))
		return 0;
	struct stat status;
	AUTO_FD int dir = dir_open(cursor_parent(&reverting->host, step->path, false), path_name(step->path));
	if (dir < 0 || fstat(dir, &status) < 0)
		return -1;
	bool ours = S_ISDIR(step->ours.mode) ? synced_mode(status.st_mode) == step->ours.mode
					     : status.st_mode != step->host.mode;
	return ours ? fchmod(dir, step->host.mode & ALLPERMS) : 0;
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
		if (!step->internal && restore_mode(&reverting, step) < 0)
			return fail_step(journal, step, err);
	return 0;
}

void revert_foresee(struct journal *journal)
{
	AUTO(reverting) reverting = reverting_for(journal);
	struct identity now;
	vec_each(step, &journal->steps)
		step->conflict = !step->internal && examine(&reverting, step, &now) == STANDING_FOREIGN;
}

#include "sync/files/apply.h"

#include <errno.h>
#include <stdio.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "sync/files/copy.h"

enum { FEW_STEPS = 100 };

/* A file system, or one directory of it. */
struct flushed {
	dev_t device;
	ino_t inode;
};

struct flushing {
	bool by_file;
	VEC(struct flushed) done;
};

static void flushing_free(struct flushing *flushing)
{
	free(flushing->done.items);
}

bool apply_flushes_each_file(const struct journal *journal)
{
	size_t count = 0;
	vec_each(step, &journal->steps)
		count += !step->internal;
	return count <= FEW_STEPS;
}

/* A missing directory, -1, needs no flush: its removal is flushed with its parent. */
static int flush_once(struct flushing *flushing, int dir)
{
	struct stat status;
	if (dir < 0 || fstat(dir, &status) < 0)
		return dir < 0 ? 0 : -1;
	struct flushed target = { status.st_dev, flushing->by_file ? status.st_ino : 0 };
	vec_each(done, &flushing->done)
		if (done->device == target.device && done->inode == target.inode)
			return 0;
	vec_push(&flushing->done, target);
	return flushing->by_file ? dir_flush(dir) : syncfs(dir);
}

/* Other file systems can be mounted below the project, so even a flush of whole ones visits the steps. */
static int flush_steps(struct flushing *flushing, const struct journal *journal)
{
	const struct changes *steps = &journal->steps;
	AUTO(cursor) host = CURSOR(journal->workspace->project);
	for (const struct change *step = steps->items; step && step < steps->items + steps->len;) {
		int parent = step->internal ? -1 : cursor_parent(&host, step->path, false);
		bool is_directory = S_ISDIR(step->ours.mode) || S_ISDIR(step->host.mode);
		AUTO_FD int own = flushing->by_file && is_directory ? dir_open(parent, path_name(step->path)) : -1;
		if (flush_once(flushing, parent) < 0 || flush_once(flushing, own) < 0)
			return -1;
		bool whole = !flushing->by_file && !step->internal && !same_type(step->ours.mode, step->host.mode);
		step = whole ? changes_skip_below(steps, step) : step + 1;
	}
	return 0;
}

static int fail_flush(const struct journal *journal, struct error *err)
{
	return fail_errno(err, "cannot put the changes to %s on disk", journal->workspace->sandbox->label);
}

int apply_flush_staged(const struct journal *journal, struct error *err)
{
	AUTO(flushing) flushing = { .by_file = apply_flushes_each_file(journal) };
	if (flush_once(&flushing, journal->old) < 0 || (!flushing.by_file && flush_steps(&flushing, journal) < 0))
		return fail_flush(journal, err);
	return 0;
}

int apply_flush_host(const struct journal *journal, struct error *err)
{
	AUTO(flushing) flushing = { .by_file = apply_flushes_each_file(journal) };
	return flush_steps(&flushing, journal) < 0 ? fail_flush(journal, err) : 0;
}

struct staging {
	struct journal *journal;
	bool durable;
	struct cursor upper;
	struct cursor host;
	/* The new directory that is being filled under its temporary name, so that it appears all at once. */
	const struct change *top;
	struct cursor inside;
};

static void staging_free(struct staging *staging)
{
	cursor_free(&staging->upper);
	cursor_free(&staging->host);
	cursor_free(&staging->inside);
	close_fd(&staging->inside.root);
}

static int fail_step(const struct journal *journal, const struct change *step, struct error *err)
{
	const char *project = journal->workspace->sandbox->label;
	if (errno == ESTALE || errno == ENOENT || errno == ENOTDIR || errno == EEXIST || errno == ENOTEMPTY)
		return fail(err, "%s/%s changed during the sync; try again", project, step->path);
	return fail_errno(err, "cannot write %s/%s", project, step->path);
}

/*
 * Only ctime shows an edit that restored the size and mtime. It is ignored for a file with several hard links,
 * since saving one of them changes the ctime of all. For the same reason, with_ctime is false after saving.
 */
static int expect_unchanged(const struct change *step, int dir, bool with_ctime)
{
	struct stat status;
	if (file_status(dir, path_name(step->path), &status) < 0)
		return -1;
	struct stat_data now = stat_data_of(&status);
	bool touched = with_ctime && S_ISREG(now.mode) && status.st_nlink == 1 && now.ctime != step->host.ctime;
	errno = ESTALE;
	return stat_data_matches(&step->host, &now) && !touched ? 0 : -1;
}

/* A hard link costs no space, and also catches what an editor still writes to the old file. */
static int save_old_entry(const struct staging *staging, const struct change *step, int dir)
{
	const struct journal *journal = staging->journal;
	if (!step->host.mode || change_keeps_directory(step))
		return 0;
	AUTO_FREE char *name = journal_saved_name(journal, step);
	struct dir_entry old = { dir, path_name(step->path), step->host.mode };
	return copy_entry_or_link(journal->workspace->owner, old, journal->old, name, staging->durable);
}

static int make_entry(struct staging *staging, struct change *step, int dir, const char *name)
{
	if (S_ISDIR(step->ours.mode))
		return mkdirat(dir, name, 0700) < 0 ? -1 : owner_inherit(dir, name);
	struct copy_source original = {
		.source = content_entry(&staging->upper, step->path, step->ours.mode),
		.content = step->content,
		.owner_from = { dir, path_name(step->path), step->host.mode },
		.owner = staging->journal->workspace->owner,
		.durable = staging->durable,
	};
	if (copy_entry(&original, dir, name, &step->ours) < 0)
		return -1;
	return S_ISREG(step->host.mode) && S_ISREG(step->ours.mode) ? 0 : owner_inherit(dir, name);
}

/* Prepares one step. A deletion, or a change of a directory's mode, needs no new entry. */
static int stage_step(struct staging *staging, struct change *step)
{
	const char *rest = staging->top ? path_below(step->path, staging->top->path) : NULL;
	if (rest) {
		int dir = cursor_parent(&staging->inside, rest, false);
		return dir < 0 ? -1 : make_entry(staging, step, dir, path_name(rest));
	}

	int dir = cursor_parent(&staging->host, step->path, false);
	if (dir < 0 || expect_unchanged(step, dir, true) < 0 || save_old_entry(staging, step, dir) < 0)
		return -1;
	if (!step->ours.mode || change_keeps_directory(step))
		return 0;

	AUTO_FREE char *temporary = journal_temporary_name(staging->journal, step);
	if (make_entry(staging, step, dir, temporary) < 0)
		return -1;
	if (!S_ISDIR(step->ours.mode))
		return 0;
	staging->top = step;
	cursor_free(&staging->inside);
	return replace_fd(&staging->inside.root, dir_open(dir, temporary)) < 0 ? -1 : 0;
}

int apply_stage(struct journal *journal, struct error *err)
{
	const struct workspace *workspace = journal->workspace;
	AUTO(staging)
	staging = { journal,
		    apply_flushes_each_file(journal),
		    CURSOR(workspace->upper),
		    CURSOR(workspace->project),
		    NULL,
		    CURSOR(-1) };
	progress_begin(workspace->report, "copying files");
	vec_each(step, &journal->steps) {
		progress_step(workspace->report);
		if (!step->internal && stage_step(&staging, step) < 0)
			return fail_step(journal, step, err);
	}
	progress_end(workspace->report);
	return 0;
}

/* A rename cannot put a file over a directory, or a directory over a file. */
static bool needs_removal_first(const struct change *step)
{
	return step->host.mode && (!step->ours.mode || S_ISDIR(step->host.mode) != S_ISDIR(step->ours.mode));
}

static int remove_old_entry(const struct change *step, int dir)
{
	if (expect_unchanged(step, dir, false) < 0)
		return -1;
	return unlinkat(dir, path_name(step->path), S_ISDIR(step->host.mode) ? AT_REMOVEDIR : 0);
}

static int put_in_place(const struct journal *journal, const struct change *step, int dir)
{
	AUTO_FREE char *temporary = journal_temporary_name(journal, step);
	const char *name = path_name(step->path);
	if (step->host.mode && !needs_removal_first(step))
		return expect_unchanged(step, dir, false) < 0 ? -1 : renameat(dir, temporary, dir, name);
	return rename_to_vacant(dir, temporary, dir, name);
}

/* Sets a directory's mode and time. This comes last, since it had to be writable, and each write set its time. */
static int finish_directory(const struct change *step, int parent)
{
	struct stat status;
	AUTO_FD int dir = dir_open(parent, path_name(step->path));
	if (dir < 0 || fstat(dir, &status) < 0 ||
	    fchmod(dir, (step->ours.mode & ALLPERMS) | (status.st_mode & S_ISGID)) < 0)
		return -1;
	struct timespec times[] = { { .tv_nsec = UTIME_OMIT }, timespec_of(step->ours.mtime) };
	return change_makes_directory(step) ? futimens(dir, times) : 0;
}

int apply_commit(struct journal *journal, struct error *err)
{
	struct changes *steps = &journal->steps;
	AUTO(cursor) host = CURSOR(journal->workspace->project);
	vec_each_reverse(step, steps)
		if (!step->internal && needs_removal_first(step) &&
		    (cursor_parent(&host, step->path, false) < 0 || remove_old_entry(step, host.dir) < 0))
			return fail_step(journal, step, err);

	for (struct change *step = steps->items; step && step < steps->items + steps->len;) {
		bool staged = !step->internal && step->ours.mode && !change_keeps_directory(step);
		if (staged &&
		    (cursor_parent(&host, step->path, false) < 0 || put_in_place(journal, step, host.dir) < 0))
			return fail_step(journal, step, err);
		step = staged ? changes_skip_below(steps, step) : step + 1;
	}

	vec_each_reverse(step, steps)
		if (!step->internal && S_ISDIR(step->ours.mode) &&
		    (cursor_parent(&host, step->path, false) < 0 || finish_directory(step, host.dir) < 0))
			return fail_step(journal, step, err);
	return 0;
}

int apply_clean_up(const struct journal *journal, struct error *err)
{
	AUTO(cursor) host = CURSOR(journal->workspace->project);
	vec_each(step, &journal->steps) {
		AUTO_FREE char *temporary = journal_temporary_name(journal, step);
		int dir = cursor_parent(&host, step->path, false);
		if (dir >= 0 && file_exists(dir, temporary) && tree_remove(dir, temporary) < 0)
			return fail_errno(err, "cannot remove %s beside %s", temporary, step->path);
	}
	return 0;
}

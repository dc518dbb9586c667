#include "sync/files/flush.h"

#include "base/path.h"
#include "base/sys/tree.h"

enum { FEW_STEPS = 100 };

/* A file system, or one directory of it. */
struct place {
	dev_t device;
	ino_t inode;
};

struct flushing {
	bool by_file;
	VEC(struct place) done;
};

static void flushing_free(struct flushing *flushing)
{
	free(flushing->done.items);
}

bool flush_goes_by_file(const struct journal *journal)
{
	size_t count = 0;
	vec_each(step, &journal->steps)
		count += !step->internal;
	return count <= FEW_STEPS;
}

/* A directory that is missing, -1, was removed from one that is flushed too. */
static int flush_once(struct flushing *flushing, int dir)
{
	struct stat status;
	if (dir < 0 || fstat(dir, &status) < 0)
		return dir < 0 ? 0 : -1;
	struct place place = { status.st_dev, flushing->by_file ? status.st_ino : 0 };
	vec_each(done, &flushing->done)
		if (done->device == place.device && done->inode == place.inode)
			return 0;
	vec_push(&flushing->done, place);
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

int flush_staged(const struct journal *journal, struct error *err)
{
	AUTO(flushing) flushing = { .by_file = flush_goes_by_file(journal) };
	if (flush_once(&flushing, journal->old) < 0 || (!flushing.by_file && flush_steps(&flushing, journal) < 0))
		return fail_flush(journal, err);
	return 0;
}

int flush_host(const struct journal *journal, struct error *err)
{
	AUTO(flushing) flushing = { .by_file = flush_goes_by_file(journal) };
	return flush_steps(&flushing, journal) < 0 ? fail_flush(journal, err) : 0;
}

#include "run/image/box.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/prctl.h>

#include "base/path.h"
#include "base/sys/fd.h"
#include "base/sys/file.h"
#include "base/sys/process.h"
#include "base/sys/tree.h"
#include "base/vec.h"
#include "state/format.h"
#include "state/snapshots.h"
#include "sync/files/copy.h"
#include "sync/snapshot.h"

#define BOXES "boxes"

enum { BOX_FORMAT = 1 };

/* A box that is being made or removed has a name that starts with a dot, and is locked. */
void boxes_list(const struct state *state, struct strv *names, struct strv *leftovers)
{
	AUTO_FD int boxes = dir_open(state->dir, BOXES);
	AUTO(strv) all = { 0 };
	if (boxes >= 0)
		dir_list(boxes, &all);
	vec_each(name, &all) {
		AUTO_FD int idle =
			leftovers && **name == '.' ? dir_open_locked(boxes, *name, LOCK_EX | LOCK_NB) : -1;
		if (idle >= 0)
			strv_take(leftovers, xasprintf("%s/" BOXES "/%s", state->user->real_state, *name));
		if (**name != '.')
			strv_add(names, *name);
	}
}

int box_open(struct box *box, const struct state *state, const char *name, int lock, struct error *err)
{
	replace_text(&box->path, xasprintf("%s/" BOXES "/%s", state->user->real_state, name));
	replace_text(&box->name, xstrdup(name));
	replace_text(&box->label, xasprintf("the box %s", name));
	if (replace_fd(&box->dir,
		       lock ? dir_open_locked(AT_FDCWD, box->path, lock) : dir_open(AT_FDCWD, box->path)) < 0) {
		if (errno == EWOULDBLOCK)
			return fail(err, "the box %s is in use; --list=boxes shows by whom", name);
		return errno == ENOENT ? 0 : fail_errno(err, "cannot open %s", box->path);
	}
	if (format_read(box->dir, box->path, BOX_FORMAT, err) < 0)
		return -1;
	AUTO_FD int files = dir_open(box->dir, BOX_FILES);
	return files < 0 || image_read_record(files, &box->record) < 0
		       ? fail_errno(err, "cannot read the box in %s", box->path)
		       : 0;
}

bool box_is_in_use(const struct box *box)
{
	AUTO_FD int idle = dir_open_locked(AT_FDCWD, box->path, LOCK_EX | LOCK_NB);
	return idle < 0;
}

void box_free(struct box *box)
{
	free(box->name);
	free(box->label);
	free(box->path);
	close_fd(&box->dir);
	strv_free(&box->record);
}

static const char *const members[] = { IMAGE_ROOT, BOX_HOME, IMAGE_RECORD, NULL };

static int copy_files(const struct owner *owner, struct report *report, int from, int to)
{
	return snapshot_copy((struct snapshot_copy){ owner, report, members, from, to }, false);
}

int box_snapshot(const struct box *box, struct store *store, int draft, const struct owner *owner,
		 struct report *report)
{
	AUTO_FD int files = dir_open(box->dir, BOX_FILES);
	return files < 0
		       ? -1
		       : snapshot_copy((struct snapshot_copy){ owner, report, members, files, draft, store }, true);
}

/* In one step, after which the snapshot of that label is what the box held. */
static int exchange_files(const struct box *box, int snapshots, const char *label)
{
	if (renameat2(snapshots, label, box->dir, BOX_FILES, RENAME_EXCHANGE) < 0 ||
	    utimensat(snapshots, label, NULL, 0) < 0)
		return -1;
	return dir_flush(box->dir);
}

int box_restore(const struct box *box, int snapshot, const struct owner *owner, struct report *report,
		struct error *err)
{
	AUTO_FREE char *displaced = snapshots_next_label(box->dir, DISPLACED_PREFIX);
	AUTO_FD int snapshots = dir_ensure(box->dir, SNAPSHOTS);
	AUTO_FD int draft = tree_remove(snapshots, SNAPSHOT_DRAFT) < 0 ? -1 : dir_ensure(snapshots, SNAPSHOT_DRAFT);
	if (draft < 0 || copy_files(owner, report, snapshot, draft) < 0 ||
	    snapshots_set_undo_label(box->dir, NULL) < 0 || snapshot_publish(snapshots, displaced) < 0 ||
	    exchange_files(box, snapshots, displaced) < 0 || snapshots_set_undo_label(box->dir, displaced) < 0)
		error_set_errno(err, "cannot restore %s", box->label);
	tree_remove(snapshots, SNAPSHOT_DRAFT);
	return err->text ? -1 : 0;
}

int box_undo_restore(const struct box *box, const char *label, struct error *err)
{
	AUTO_FD int snapshots = snapshots_open(box->dir);
	if (snapshots_set_undo_label(box->dir, NULL) < 0 || exchange_files(box, snapshots, label) < 0)
		return fail_errno(err, "cannot undo the restore of %s", box->label);
	return 0;
}

struct box_source {
	const struct image *image; /* or NULL */
	int snapshot;
	struct report *report;
};

static int fill(const struct box_source *from, int files)
{
	AUTO(owner) owner = { 0 };
	owner_override_modes(&owner);
	if (!from->image)
		return copy_files(&owner, from->report, from->snapshot, files);
	const char *name = path_name(from->image->root);
	AUTO_FREE char *parent = path_parent(from->image->root);
	AUTO_FD int source = dir_open(AT_FDCWD, parent);
	progress_begin(from->report, "copying files");
	if (source < 0 ||
	    copy_tree(&(struct copy_options){ &owner, from->report, ENGINE_KERNEL }, source, files, name) < 0)
		return -1;
	progress_end(from->report);
	if (renameat(files, name, files, IMAGE_ROOT) < 0 || mkdirat(files, BOX_HOME, 0700) < 0)
		return -1;
	return file_replace_list(files, IMAGE_RECORD, &from->image->record, false);
}

/* In a child, since reading whatever the modes takes a user namespace that the run must not start from. */
static int fill_in_child(const struct box_source *from, int files)
{
	pid_t pid = fork();
	if (pid == 0)
		_exit(prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) < 0 || fill(from, files) < 0 ? errno : 0);
	int failure = pid < 0 ? errno : process_wait(pid);
	errno = failure;
	return failure ? -1 : 0;
}

static char *temporary_path(const struct box *box)
{
	AUTO_FREE char *boxes = path_parent(box->path);
	return xasprintf("%s/.%d", boxes, getpid());
}

static int create(const struct box *box, const struct box_source *from, struct error *err)
{
	AUTO_FREE char *draft = temporary_path(box);
	AUTO_FD int dir = tree_remove(AT_FDCWD, draft) < 0 || dir_make_path(draft) < 0
				  ? -1
				  : dir_open_locked(AT_FDCWD, draft, LOCK_EX);
	AUTO_FD int files = dir < 0 ? -1 : dir_ensure(dir, BOX_FILES);
	if (files < 0 || fill_in_child(from, files) < 0 || format_write(dir, BOX_FORMAT) < 0 || syncfs(dir) < 0 ||
	    (rename(draft, box->path) < 0 && errno != ENOTEMPTY && errno != EEXIST))
		error_set_errno(err, "cannot make the box %s", box->name);
	if (err->code == EACCES)
		error_advise(err, "every file of its image has to be readable by you");
	tree_remove(AT_FDCWD, draft);
	return err->text ? -1 : 0;
}

int box_create(const struct box *box, const struct image *image, struct report *report, struct error *err)
{
	return create(box, &(struct box_source){ image, -1, report }, err);
}

int box_create_from(const struct box *box, int snapshot, struct report *report, struct error *err)
{
	return create(box, &(struct box_source){ NULL, snapshot, report }, err);
}

int box_remove(const struct box *box, struct error *err)
{
	AUTO_FREE char *leftovers = temporary_path(box);
	if (tree_remove(AT_FDCWD, leftovers) < 0 || rename(box->path, leftovers) < 0 ||
	    tree_remove(AT_FDCWD, leftovers) < 0)
		return fail_errno(err, "cannot remove the box %s", box->name);
	return 0;
}

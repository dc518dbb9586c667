#include "state/restore_swap.h"

#include <errno.h>
#include <stdio.h>

#include "base/sys/fd.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/vec.h"
#include "state/kept.h"
#include "state/snapshots.h"

#define DRAFT "restoring.draft"
#define ACTIVE "restoring"

/* In those two directories. */
#define OLD "old"
#define NEW "new"
#define UNDOABLE "undoable"

bool restore_swap_would_displace(const struct sandbox *sandbox)
{
	return sandbox_holds_work(sandbox) || kept_holds_work(sandbox->dir);
}

int restore_swap_prepare(const struct sandbox *sandbox)
{
	AUTO_FD int draft = dir_ensure(sandbox->dir, DRAFT);
	return draft < 0 || mkdirat(draft, OLD, 0700) < 0 ? -1 : dir_ensure(draft, NEW);
}

int restore_swap_commit(const struct sandbox *sandbox, bool undoable)
{
	if ((undoable && mknodat(sandbox->dir, DRAFT "/" UNDOABLE, S_IFREG | 0600, 0) < 0) ||
	    syncfs(sandbox->dir) < 0 || renameat(sandbox->dir, DRAFT, sandbox->dir, ACTIVE) < 0)
		return -1;
	return dir_flush(sandbox->dir);
}

/* Moving a directory takes the right to write to it, which a run may have dropped from upper. */
static int move_members(int from, int to)
{
	if (fchmodat(from, "upper", S_IRWXU, 0) < 0 && errno != ENOENT)
		return -1;
	for (const char *const *member = snapshot_members; *member; member++)
		if (renameat(from, *member, to, *member) < 0 && errno != ENOENT)
			return -1;
	AUTO(strv) parts = { 0 };
	sandbox_dir_list_parts(from, &parts);
	vec_each(name, &parts) {
		AUTO_FD int source = dir_open(from, *name);
		AUTO_FD int target = source < 0 ? -1 : dir_ensure(to, *name);
		if (target < 0 || move_members(source, target) < 0)
			return -1;
	}
	return dir_flush(to);
}

/* Once OLD is gone, whatever members the sandbox has are the new ones. */
static int displace(const struct sandbox *sandbox, int active)
{
	AUTO_FD int old = dir_open(active, OLD);
	if (old < 0 || move_members(sandbox->dir, old) < 0)
		return old < 0 && errno == ENOENT ? 0 : -1;
	bool holds_work = restore_swap_would_displace(&(struct sandbox){ .dir = old });
	AUTO_FREE char *label = holds_work ? snapshots_next_label(sandbox->dir, DISPLACED_PREFIX) : xstrdup("");
	if (snapshots_set_undo_label(sandbox->dir, file_exists(active, UNDOABLE) ? label : NULL) < 0)
		return -1;
	if (!holds_work)
		return tree_remove(active, OLD);
	AUTO_FD int snapshots = dir_ensure(sandbox->dir, SNAPSHOTS);
	return snapshots < 0 || renameat(active, OLD, snapshots, label) < 0 ? -1 : dir_flush(snapshots);
}

int restore_swap_finish(const struct sandbox *sandbox)
{
	AUTO_FD int active = dir_open(sandbox->dir, ACTIVE);
	if (active < 0)
		return errno == ENOENT ? tree_remove(sandbox->dir, DRAFT) : -1;
	AUTO_FD int new = dir_open(active, NEW);
	if (new < 0 || displace(sandbox, active) < 0 || move_members(new, sandbox->dir) < 0 ||
	    renameat(sandbox->dir, ACTIVE, sandbox->dir, DRAFT) < 0 || tree_remove(sandbox->dir, DRAFT) < 0)
		return -1;
	return 1;
}

bool restore_swap_is_unfinished(const struct sandbox *sandbox)
{
	return file_exists(sandbox->dir, ACTIVE);
}

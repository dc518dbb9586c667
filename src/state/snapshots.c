#include "state/snapshots.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/param.h>

#include "base/path.h"
#include "base/sys/clock.h"
#include "base/sys/fd.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "base/vec.h"
#include "state/kept.h"

#define REMOVED ".removed"

const char *const snapshot_members[] = { "upper",      "base-log",   "base",      "index-bases", "baseline",
					 "engine",     "hidden",     "imports",   "power-loss",  KEPT,
					 "engine.sum", "hidden.sum", "ref-bases", "position",    NULL };

int snapshots_open(int owner)
{
	AUTO_FD int dir = dir_ensure(owner, SNAPSHOTS);
	if (dir < 0 || TEMP_FAILURE_RETRY(flock(dir, LOCK_EX)) < 0 || tree_remove(dir, SNAPSHOT_DRAFT) < 0 ||
	    tree_remove(dir, REMOVED) < 0)
		return -1;
	return take_fd(&dir);
}

static int by_age(const void *left, const void *right, void *dir)
{
	struct stat a = { 0 };
	struct stat b = { 0 };
	file_status(*(int *)dir, *(char *const *)left, &a);
	file_status(*(int *)dir, *(char *const *)right, &b);
	int order = clock_is_later(a.st_mtim, b.st_mtim) - clock_is_later(b.st_mtim, a.st_mtim);
	return order ? order : strverscmp(*(char *const *)left, *(char *const *)right);
}

void snapshots_list(int owner, struct strv *labels)
{
	AUTO_FD int dir = dir_open(owner, SNAPSHOTS);
	AUTO(strv) names = { 0 };
	if (dir >= 0)
		dir_list(dir, &names);
	vec_each(name, &names)
		if (**name != '.')
			strv_add(labels, *name);
	if (labels->len)
		qsort_r(labels->items, labels->len, sizeof(*labels->items), by_age, &dir);
}

bool snapshot_exists(int owner, const char *label)
{
	AUTO_FREE char *path = path_join(SNAPSHOTS, label);
	return file_exists(owner, path);
}

char *snapshots_next_label(int owner, const char *prefix)
{
	enum { MOST_DIGITS = 18 };
	AUTO(strv) labels = { 0 };
	long long highest = 0;
	snapshots_list(owner, &labels);
	vec_each(label, &labels) {
		const char *number = text_after(*label, prefix);
		if (number && strlen(number) <= MOST_DIGITS && !number[strspn(number, "0123456789")])
			highest = MAX(highest, strtoll(number, NULL, 10));
	}
	return xasprintf("%s%lld", prefix, highest + 1);
}

int snapshot_publish(int snapshots, const char *label)
{
	unsigned how = file_exists(snapshots, label) ? RENAME_EXCHANGE : 0;
	if (syncfs(snapshots) < 0 || renameat2(snapshots, SNAPSHOT_DRAFT, snapshots, label, how) < 0 ||
	    dir_flush(snapshots) < 0)
		return -1;
	return tree_remove(snapshots, SNAPSHOT_DRAFT);
}

int snapshot_remove(int snapshots, const char *label)
{
	return renameat(snapshots, label, snapshots, REMOVED) < 0 ? -1 : tree_remove(snapshots, REMOVED);
}

char *snapshots_undo_label(int owner)
{
	return file_read_text(owner, UNDO_LABEL);
}

int snapshots_set_undo_label(int owner, const char *label)
{
	return label ? file_replace(owner, UNDO_LABEL, label, strlen(label), true) : file_remove(owner, UNDO_LABEL);
}

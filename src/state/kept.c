#include "state/kept.h"

#include <dirent.h>
#include <errno.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "config/embedded.h"
#include "plan/host/resolve.h"
#include "state/kept_mountpoints.h"

/* A link in the host's home may be missing inside, so the target counts as it is written too. */
static void add_link_target(const char *project, const char *dir, const char *text, struct strv *targets)
{
	AUTO_FREE char *target = path_absolute(dir, text);
	if (path_within(target, project))
		return;
	AUTO_FREE char *parent = path_parent(target);
	AUTO_FREE char *real = resolve_loosely(parent);
	strv_add(targets, target);
	if (!streq(real, parent))
		strv_take(targets, path_join(real, path_name(target)));
}

/*
 * Adds the targets of the project's symlinks that lie outside it, since what is written through one is no mere
 * setting. The shallowest entries come first, and the limit bounds the cost in a large project.
 */
static void find_link_targets(const char *project, struct strv *targets)
{
	enum { ENTRY_LIMIT = 20000 };
	AUTO(strv) queue = { 0 };
	size_t seen = 0;
	strv_add(&queue, project);
	for (size_t i = 0; i < queue.len && seen < ENTRY_LIMIT; i++) {
		const char *path = queue.items[i];
		DIR *dir = opendir(path);
		for (const struct dirent *entry; dir && seen < ENTRY_LIMIT && (entry = readdir(dir)); seen++) {
			const char *name = entry->d_name;
			bool is_unknown = entry->d_type == DT_UNKNOWN;
			AUTO_FREE char *text =
				entry->d_type == DT_LNK || is_unknown ? link_read(dirfd(dir), name) : NULL;
			if (text)
				add_link_target(project, path, text, targets);
			else if ((entry->d_type == DT_DIR || is_unknown) &&
				 !text_is_one_of(name, ARGV(".", "..", ".git", "node_modules")))
				strv_take(&queue, path_join(path, name));
		}
		if (dir)
			closedir(dir);
	}
}

struct kept {
	int files;
	bool fixes_modes; /* the lock is held, so a mode that shuts the owner out may be changed */
	struct strv record;
	struct strv entries;   /* the topmost that agentwrap did not make */
	struct strv generated; /* files and links that it made for one run */
};

static void kept_free(struct kept *kept)
{
	close_fd(&kept->files);
	strv_free(&kept->record);
	strv_free(&kept->entries);
	strv_free(&kept->generated);
}

static int open_below(const struct kept *kept, int dir, const char *name, mode_t needed)
{
	return kept->fixes_modes && file_open_up(dir, name, needed) < 0 ? -1 : dir_open(dir, name);
}

/* What cannot be read may be work, or hold some. */
static int collect(struct kept *kept, int dir, const char *path)
{
	AUTO(strv) dirs = { 0 };
	AUTO(strv) others = { 0 };
	if (dir < 0 || dir_list_apart(dir, &dirs, &others) < 0)
		return -1;
	vec_each(name, &dirs) {
		AUTO_FREE char *child = path_join(path, *name);
		bool is_made = kept_mountpoints_have(&kept->record, MADE_DIRECTORY, child);
		AUTO_FD int below = is_made ? open_below(kept, dir, *name, S_IRWXU) : -1;
		if (collect(kept, below, child) < 0)
			strv_add(&kept->entries, child);
	}
	vec_each(name, &others) {
		struct stat status;
		AUTO_FREE char *child = path_join(path, *name);
		if (file_status(dir, *name, &status) < 0 || !kept_mountpoints_match(&kept->record, child, &status))
			strv_add(&kept->entries, child);
		else if (S_ISLNK(status.st_mode) || kept_mountpoints_have(&kept->record, MADE_FILE, child))
			strv_add(&kept->generated, child);
	}
	return 0;
}

static int compare_paths(const void *a, const void *b)
{
	return path_compare(*(char *const *)a, *(char *const *)b);
}

static int load(struct kept *kept, int sandbox)
{
	AUTO_FD int dir = sandbox < 0 ? -1 : dir_open(sandbox, KEPT);
	if (dir < 0 || (kept->files = open_below(kept, dir, KEPT_FILES, S_IRWXU)) < 0)
		return sandbox < 0 || errno == ENOENT ? 0 : -1;
	if (kept_mountpoints_read(dir, &kept->record) < 0 || collect(kept, kept->files, "/") < 0)
		return -1;
	vec_sort(&kept->entries, compare_paths);
	return 0;
}

static bool has_entry(const struct kept *kept, const char *path)
{
	struct stat status;
	AUTO(cursor) files = CURSOR(kept->files);
	return file_status(cursor_parent(&files, path + 1, false), path_name(path), &status) == 0 && status.st_mode;
}

/* Whether a .git file leads nowhere. A linked work tree without its record is still work: it can be repaired. */
static bool dangles(const struct kept *kept, const char *record)
{
	AUTO_FREE char *common = work_tree_common(record);
	if (!record || common)
		return false;
	vec_each(item, &kept->record)
		if (**item == MADE_PROJECT && path_inside(record, *item + 1))
			return false;
	AUTO_FREE char *head = path_join(record, "HEAD");
	errno = 0;
	return !has_entry(kept, head) && errno != EACCES && !file_exists(AT_FDCWD, head);
}

static void find_tops(const struct kept *kept, const char *entry, int flags, struct strv *tops)
{
	AUTO(work_trees) trees = { 0 };
	AUTO(cursor) files = CURSOR(kept->files);
	work_trees_find(&trees, cursor_parent(&files, entry + 1, false), entry,
			flags | (kept->fixes_modes ? WORK_TREES_FIX_MODES : 0));
	bool has_dangling = false;
	vec_each(tree, &trees)
		if (dangles(kept, tree->record))
			has_dangling = true;
		else
			strv_add(tops, tree->top);
	if (!has_dangling || flags)
		return;
	strv_free(tops);
	find_tops(kept, entry, WORK_TREES_NESTED, tops);
}

/* What lies beside a project is kept wherever that is. */
static bool holds_project(const struct kept *kept, const char *path)
{
	vec_each(item, &kept->record)
		if (**item == MADE_PROJECT && path_inside(*item + 1, path))
			return true;
	return false;
}

static bool temp_entry_lasts(const struct kept *kept, const char *entry)
{
	AUTO(strv) tops = { 0 };
	if (holds_project(kept, entry))
		return true;
	find_tops(kept, entry, 0, &tops);
	return tops.len;
}

/* Whether it is, or lies in, a link's target; or lies in a mount point that has become a work tree. */
static bool lies_in_work(const struct kept *kept, const char *entry, const char *dot_entry)
{
	AUTO_FREE char *path = xstrdup(entry);
	for (; path_within(path, dot_entry); replace_text(&path, path_parent(path))) {
		if (kept_mountpoints_have(&kept->record, MADE_LINK_TARGET, path))
			return true;
		if (streq(path, entry))
			continue;
		AUTO_FD int dir = dir_walk(kept->files, path + 1, false);
		AUTO_FREE char *record = NULL;
		if (dir < 0 || (work_tree_at(dir, path, &record) && !dangles(kept, record)))
			return true;
	}
	return false;
}

/* Adds all at or below path that is neither one of the sorted tops nor on the way to one. */
static void add_all_but(const struct kept *kept, const char *path, const struct strv *tops, struct strv *dropped)
{
	if (strv_has_sorted(tops, path))
		return;
	if (!strv_first_below(tops, path)) {
		strv_add(dropped, path);
		return;
	}
	AUTO(strv) names = { 0 };
	AUTO(cursor) files = CURSOR(kept->files);
	AUTO_FD int dir = open_below(kept, cursor_parent(&files, path + 1, false), path_name(path), S_IRWXU);
	if (dir >= 0)
		dir_list(dir, &names);
	vec_each(name, &names) {
		AUTO_FREE char *child = path_join(path, *name);
		add_all_but(kept, child, tops, dropped);
	}
}

/* Among the home's settings only work trees and links' targets last, and nothing that is beside them. */
static void sort_settings(const struct kept *kept, const char *entry, struct strv *work, struct strv *dropped)
{
	AUTO(strv) tops = { 0 };
	find_tops(kept, entry, 0, &tops);
	vec_each(item, &kept->record)
		if (**item == MADE_LINK_TARGET && path_inside(*item + 1, entry) && has_entry(kept, *item + 1))
			strv_add(&tops, *item + 1);
	vec_sort(&tops, compare_paths);
	vec_each(top, &tops)
		if (!work->len || !path_within(*top, *vec_last(work)))
			strv_add(work, *top);
	strv_sort(&tops);
	add_all_but(kept, entry, &tops, dropped);
}

static void sort_out(const struct kept *kept, struct strv *work, struct strv *dropped)
{
	AUTO_FREE char *judged = NULL;
	bool lasts = false;
	vec_each(entry, &kept->entries) {
		AUTO_FREE char *dot_entry = kept_mountpoints_dot_entry(&kept->record, *entry);
		AUTO_FREE char *temp_entry = kept_mountpoints_temp_entry(&kept->record, *entry);
		if (temp_entry && !same_text(temp_entry, judged)) {
			lasts = temp_entry_lasts(kept, temp_entry);
			replace_text(&judged, xstrdup(temp_entry));
		}
		if (dot_entry && !holds_project(kept, dot_entry) && !lies_in_work(kept, *entry, dot_entry))
			sort_settings(kept, *entry, work, dropped);
		else
			strv_add(!temp_entry || lasts ? work : dropped, *entry);
	}
}

int kept_list(int sandbox, struct strv *entries)
{
	AUTO(kept) kept = { .files = -1 };
	AUTO(strv) dropped = { 0 };
	if (load(&kept, sandbox) < 0)
		return -1;
	sort_out(&kept, entries, &dropped);
	return 0;
}

void kept_list_settings(int sandbox, const char *home, struct strv *entries)
{
	AUTO(kept) kept = { .files = -1 };
	AUTO(strv) work = { 0 };
	AUTO(strv) dropped = { 0 };
	if (load(&kept, sandbox) == 0)
		sort_out(&kept, &work, &dropped);
	vec_each(entry, &work) {
		AUTO_FREE char *dot_entry = kept_mountpoints_dot_entry(&kept.record, *entry);
		if (dot_entry && path_inside(*entry, home) && !holds_project(&kept, dot_entry) &&
		    !kept_is_in_worktree_place(path_below(*entry, home)))
			strv_add(entries, *entry);
	}
}

bool kept_holds_work(int sandbox)
{
	AUTO(strv) entries = { 0 };
	return kept_list(sandbox, &entries) < 0 || entries.len;
}

void kept_find_work_trees(int sandbox, struct work_trees *trees)
{
	AUTO_FD int files = kept_open(sandbox, "/");
	work_trees_find_in(trees, files, "/", WORK_TREES_NESTED);
}

int kept_open(int sandbox, const char *path)
{
	AUTO_FREE char *full = path_join(KEPT "/" KEPT_FILES, path + 1);
	errno = ENOENT;
	return sandbox < 0 ? -1 : dir_walk(sandbox, full, false);
}

mode_t kept_type(int sandbox, const char *path)
{
	struct stat status;
	AUTO_FREE char *parent = path_parent(path);
	AUTO_FD int dir = kept_open(sandbox, parent);
	return dir < 0 || file_status(dir, path_name(path), &status) < 0 ? 0 : status.st_mode & S_IFMT;
}

static int remove_all(int files, const struct strv *paths)
{
	AUTO(cursor) cursor = CURSOR(files);
	vec_each(path, paths)
		if (cursor_parent(&cursor, *path + 1, false) < 0 || tree_remove(cursor.dir, path_name(*path)) < 0)
			return -1;
	return 0;
}

/* Returns whether the record has gained any. */
static bool note_link_targets(struct kept *kept, struct strv *targets)
{
	size_t before = kept->record.len;
	vec_each(item, &kept->record)
		if (**item == MADE_PROJECT)
			find_link_targets(*item + 1, targets);
	vec_each(target, targets) {
		AUTO_FREE char *dot_entry = kept_mountpoints_dot_entry(&kept->record, *target);
		if (dot_entry && has_entry(kept, *target) &&
		    !kept_mountpoints_have(&kept->record, MADE_LINK_TARGET, *target))
			kept_mountpoints_add(&kept->record, MADE_LINK_TARGET, *target);
	}
	return kept->record.len > before;
}

/* A link to the home itself cannot make all of its settings last. */
static void list_reachable(const struct strv *dropped, const struct strv *targets, struct strv *reachable)
{
	vec_each(path, dropped) {
		AUTO_FREE char *dir = path_parent(*path);
		while (!streq(dir, "/") && !strv_has_sorted(targets, dir))
			replace_text(&dir, path_parent(dir));
		if (!streq(dir, "/"))
			strv_add(reachable, *path);
	}
}

int kept_tidy(int sandbox, struct strv *reachable)
{
	/* Most runs leave nothing, and are spared a look at each mode. */
	AUTO(kept) as_is = { .files = -1 };
	if (load(&as_is, sandbox) == 0 && !as_is.entries.len && remove_all(as_is.files, &as_is.generated) == 0)
		return 0;

	AUTO(kept) kept = { .files = -1, .fixes_modes = true };
	AUTO(strv) work = { 0 };
	if (load(&kept, sandbox) < 0)
		return -1;
	AUTO(strv) dropped = { 0 };
	sort_out(&kept, &work, &dropped);
	AUTO(strv) targets = { 0 };
	if (dropped.len && note_link_targets(&kept, &targets)) {
		AUTO_FD int dir = dir_open(sandbox, KEPT);
		if (dir < 0 || file_replace_list(dir, MOUNT_POINTS, &kept.record, true) < 0)
			return -1;
		strv_free(&work);
		strv_free(&dropped);
		sort_out(&kept, &work, &dropped);
	}
	strv_sort(&targets);
	if (reachable)
		list_reachable(&dropped, &targets, reachable);
	strv_extend(&dropped, &kept.generated);
	return remove_all(kept.files, &dropped) < 0 ? -1 : work.len > 0;
}

bool kept_is_in_worktree_place(const char *path)
{
	AUTO(strv) places = { 0 };
	shipped_lines(shipped_worktrees, &places);
	vec_each(place, &places)
		if (path_inside(path, *place))
			return true;
	return false;
}

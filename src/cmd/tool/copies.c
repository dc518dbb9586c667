#include "cmd/tool/copies.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "sync/files/journal.h"

/* The file's path and version. It is written last and removed first, so that copies which have one are complete. */
#define RECORD "record"
/* In a sandbox's directory: the results that its last sync applied. They go when that can no longer be undone. */
#define APPLIED JOURNAL_DONE "/merged"

static const char *const side_names[] = { "host", "sandbox", "base", "merged" };

/* A layer over a git directory lies in its project's sandbox, and its copies do likewise. */
static char *layer_directory(const struct user *user, const struct pending *layer)
{
	const char *path = sandbox_original(&layer->sandbox)->path;
	const char *below = path_below(path, user->real_state);
	return xasprintf("%s/edits/%s", user->real_state, below ? below : path_name(path));
}

/* It ends like the file's own name, by which a tool knows the language. */
static char *copy_name(const struct copies *copies, enum copy side)
{
	enum { LENGTH_LIMIT = 150 };
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
	size_t len = strlen(copies->file);
	char *name =
		xasprintf("%s_%s", side_names[side], copies->file + (len > LENGTH_LIMIT ? len - LENGTH_LIMIT : 0));
	for (char *at = name; *(at += strspn(at, plain));)
		*at = '_';
	return name;
}

static char *original_name(enum copy side)
{
	return xasprintf("original-%s", side_names[side]);
}

char *copies_version(const struct stat_data *entry)
{
	return xasprintf("%" PRIu64 " %" PRId64, entry->inode, entry->ctime);
}

char *copies_path(const struct copies *copies, enum copy side)
{
	AUTO_FREE char *name = copy_name(copies, side);
	return path_join(copies->path, name);
}

static int write_side(const struct copies *copies, enum copy side, const struct buf *content, bool is_for_editing)
{
	AUTO_FREE char *name = copy_name(copies, side);
	AUTO_FREE char *original = original_name(side);
	if (file_replace(copies->dir, original, buf_text(content), content->len, false) < 0 ||
	    file_replace(copies->dir, name, buf_text(content), content->len, false) < 0)
		return -1;
	return fchmodat(copies->dir, name, is_for_editing ? 0600 : 0400, 0);
}

static int fill(struct copies *copies, const struct buf *const sides[COPY_COUNT])
{
	if ((copies->dir = dir_open_locked(AT_FDCWD, copies->path, LOCK_EX)) < 0)
		return -1;
	/* Some merge tools leave their result in the host's copy. */
	for (enum copy side = 0; side < COPY_COUNT; side++)
		if (sides[side] &&
		    write_side(copies, side, sides[side], side != COPY_HOST || sides[COPY_MERGED]) < 0)
			return -1;
	AUTO(strv) record = { 0 };
	strv_add_all(&record, ARGV(copies->file, copies->version));
	return file_replace_list(copies->dir, RECORD, &record, false);
}

int copies_make(struct copies *copies, const struct user *user, const struct pending *layer,
		const struct change *change, const struct buf *const sides[COPY_COUNT], struct error *err)
{
	AUTO_FREE char *parent = layer_directory(user, layer);
	copies->path = path_join(parent, "XXXXXX");
	copies->file = xstrdup(change->path);
	copies->version = copies_version(&change->ours);
	if (dir_make_path(parent) < 0 || !mkdtemp(copies->path))
		return fail_errno(err, "cannot make a directory in %s", parent);
	if (fill(copies, sides) == 0)
		return 0;
	error_set_errno(err, "cannot copy %s to %s", change->path, copies->path);
	tree_remove(AT_FDCWD, copies->path);
	return -1;
}

void copies_list(const struct user *user, const struct pending *layer, struct strv *paths)
{
	AUTO(strv) names = { 0 };
	AUTO_FREE char *parent = layer_directory(user, layer);
	AUTO_FD int dir = dir_open(AT_FDCWD, parent);
	if (dir >= 0)
		dir_list(dir, &names);
	vec_each(name, &names)
		strv_take(paths, path_join(parent, *name));
}

bool copies_open(struct copies *copies, const char *path)
{
	AUTO(strv) record = { 0 };
	copies->dir = dir_open_locked(AT_FDCWD, path, LOCK_EX | LOCK_NB);
	if (copies->dir < 0 || file_read_list(copies->dir, RECORD, &record) < 0 || record.len != 2)
		return false;
	copies->path = xstrdup(path);
	copies->file = xstrdup(record.items[0]);
	copies->version = xstrdup(record.items[1]);
	return true;
}

int copies_read(const struct copies *copies, enum copy side, struct buf *out)
{
	AUTO_FREE char *name = copy_name(copies, side);
	return content_load((struct dir_entry){ copies->dir, name, S_IFREG }, out);
}

int copies_read_original(const struct copies *copies, enum copy side, struct buf *out)
{
	AUTO_FREE char *name = original_name(side);
	return content_load((struct dir_entry){ copies->dir, name, S_IFREG }, out);
}

bool copies_are_for_merge(const struct copies *copies)
{
	AUTO_FREE char *name = original_name(COPY_MERGED);
	return file_exists(copies->dir, name);
}

bool copies_is_edited(const struct copies *copies, enum copy side)
{
	AUTO_FREE char *name = copy_name(copies, side);
	AUTO_FREE char *original = original_name(side);
	return file_exists(copies->dir, name) &&
	       content_same((struct dir_entry){ copies->dir, name, S_IFREG },
			    (struct dir_entry){ copies->dir, original, S_IFREG }) != 1;
}

void copies_forget_edit(const struct copies *copies, enum copy side)
{
	AUTO_FREE char *name = copy_name(copies, side);
	file_remove(copies->dir, name);
}

int copies_keep_for_undo(const struct copies *copies, const struct pending *layer)
{
	AUTO_FREE char *name = copy_name(copies, COPY_MERGED);
	AUTO_FREE char *kept = xasprintf(APPLIED "/%s-%s", path_name(copies->path), name);
	if (mkdirat(layer->sandbox.dir, APPLIED, 0700) < 0 && errno != EEXIST)
		return errno == ENOENT ? 0 : -1;
	return renameat(copies->dir, name, layer->sandbox.dir, kept);
}

int copies_rescue_from_undo(const struct user *user, const struct pending *layer, struct report *report,
			    struct error *err)
{
	AUTO(strv) names = { 0 };
	AUTO_FD int dir = dir_open(layer->sandbox.dir, APPLIED);
	if (dir < 0)
		return 0;
	AUTO_FREE char *parent = layer_directory(user, layer);
	AUTO_FREE char *path = path_join(parent, "XXXXXX");
	if (dir_list(dir, &names) < 0 || dir_make_path(parent) < 0 || !mkdtemp(path) ||
	    renameat(layer->sandbox.dir, APPLIED, AT_FDCWD, path) < 0)
		return fail_errno(err, "cannot keep the merge tool's results in %s", parent);
	vec_each(name, &names)
		report_warning(report, "you made a result in the merge tool; it is kept in %s/%s", path, *name);
	return 0;
}

/* Whether the entry is one of ours, or only a tool's backup of an original. */
static bool is_accounted_for(const struct copies *copies, const char *entry)
{
	for (enum copy side = 0; side < COPY_COUNT; side++) {
		AUTO_FREE char *name = copy_name(copies, side);
		AUTO_FREE char *original = original_name(side);
		if (streq(entry, name) || content_same((struct dir_entry){ copies->dir, entry, S_IFREG },
						       (struct dir_entry){ copies->dir, original, S_IFREG }) == 1)
			return true;
	}
	return false;
}

/* Names what else was saved there, such as notes or an editor's swap file. Returns if there may be any. */
static bool name_others(const struct copies *copies, struct report *report)
{
	AUTO(strv) names = { 0 };
	bool any = dir_list(copies->dir, &names) < 0;
	vec_each(name, &names) {
		if (is_accounted_for(copies, *name))
			continue;
		report_warning(report, "the tool left another file; it is kept in %s/%s", copies->path, *name);
		any = true;
	}
	return any;
}

bool copies_finish(const struct copies *copies, struct report *report)
{
	bool stays = false;
	for (enum copy side = 0; side < COPY_COUNT; side++) {
		if (!copies_is_edited(copies, side))
			continue;
		AUTO_FREE char *path = copies_path(copies, side);
		report_warning(report, "your edit to the %s copy of %s has not been applied; it is kept in %s",
			       side_names[side], copies->file, path);
		stays = true;
	}
	file_remove(copies->dir, RECORD);
	/* A swap file is of use only with its copy. */
	if (name_others(copies, report) || stays)
		return stays;
	AUTO_FREE char *parent = path_parent(copies->path);
	tree_remove(AT_FDCWD, copies->path);
	rmdir(parent);
	return false;
}

void copies_free(struct copies *copies)
{
	close_fd(&copies->dir);
	free(copies->path);
	free(copies->file);
	free(copies->version);
}

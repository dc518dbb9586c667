#include "cmd/tool/copies.h"

#include <inttypes.h>
#include <sys/file.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"

/* The file's path and version. It is written last and removed first, so that copies which have one are complete. */
#define RECORD "record"

static const char *const side_names[] = { "host", "sandbox", "base", "merged" };

/* A layer over a git directory lies in its project's sandbox, and its copies do likewise. */
static char *layer_directory(const struct user *user, const struct pending *layer)
{
	const char *below = path_below(layer->sandbox.path, user->real_state);
	return xasprintf("%s/edits/%s", user->real_state, below ? below : path_name(layer->sandbox.path));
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
	if (stays)
		return true;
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

#include "sync/held/listed.h"

#include "base/sys/file.h"
#include "base/text.h"
#include "sync/held/versions.h"

struct listed listed_for(const struct held_list *list, struct pending *files)
{
	return (struct listed){ list, files, CURSOR(files->workspace.upper), CURSOR(files->workspace.project) };
}

void listed_free(struct listed *listed)
{
	cursor_free(&listed->upper);
	cursor_free(&listed->host);
	free(listed->clone);
	buf_free(&listed->clone_index);
}

static struct held_version load(struct cursor *cursor, const char *path, mode_t mode)
{
	struct held_version version = { mode };
	version.unreadable = mode && content_load(content_entry(cursor, path, mode), &version.text) < 0;
	return version;
}

/* The nearest directory above path[limit] that the host lacks and that has this file, for the caller to free. */
static char *new_directory_with(const struct changes *changes, const char *path, size_t limit, const char *name)
{
	for (const char *slash; (slash = memrchr(path, '/', limit));) {
		limit = (size_t)(slash - path);
		AUTO_FREE char *dir = xstrndup(path, limit);
		AUTO_FREE char *file = path_join(dir, name);
		const struct change *change = changes_find(changes, dir);
		if (!change || change->host.mode)
			break;
		if (changes_find(changes, file))
			return take_ptr(&dir);
	}
	return NULL;
}

/* Within one of the host's, a new directory is no virtualenv of its own, whatever it holds. */
static bool is_in_new_virtualenv(const struct listed *listed, const char *path, size_t start)
{
	AUTO_FREE char *dir = new_directory_with(&listed->files->changes, path, start, VIRTUALENV_MARK);
	while (dir && *dir) {
		replace_text(&dir, path_parent(dir));
		AUTO_FREE char *mark = path_join(dir, VIRTUALENV_MARK);
		if (file_exists(listed->files->workspace.project, mark))
			return false;
	}
	return dir;
}

bool listed_row_applies(const struct pending *files, const struct held_row *row, const char *path)
{
	if (!row || !held_row_needs_virtualenv(row))
		return row;
	AUTO_FREE char *whole = path_join(files->sandbox.project, path);
	AUTO_FREE char *mark = path_absolute(whole, "../../" VIRTUALENV_MARK);
	return file_exists(AT_FDCWD, mark);
}

static void load_clone(struct listed *listed, const char *top)
{
	AUTO_FREE char *log_path = path_join(top, ".git/logs/HEAD");
	AUTO_FREE char *index_path = path_join(top, ".git/index");
	AUTO(held_version) log = load(&listed->upper, log_path, S_IFREG);
	replace_text(&listed->clone, xstrdup(top));
	buf_free(&listed->clone_index);
	listed->clone_id = object_id_at(buf_text(&log.text));
	if (strstr(buf_text(&log.text), "\tclone: from ") && !strstr(buf_text(&log.text), "\tcommit"))
		listed->clone_index = load(&listed->upper, index_path, S_IFREG).text;
}

static bool index_has(const struct buf *index, struct object_id id)
{
	AUTO(buf) raw = { 0 };
	for (const char *at = id.hex; *at; at += 2)
		buf_add(&raw, &(char){ (char)strtoul((char[]){ at[0], at[1], '\0' }, NULL, 16) }, 1);
	return memmem(index->data, index->len, buf_text(&raw), raw.len);
}

/*
 * Whether the file came with a new clone, which is someone else's code as an installed package is: the clone has no
 * commits of its own, and its index has the file's id. A sandbox could make up such a clone, as it could a package.
 */
static bool is_as_cloned(struct listed *listed, const struct change *change, size_t start)
{
	AUTO_FREE char *top = new_directory_with(&listed->files->changes, change->path, start, ".git/logs/HEAD");
	if (top && !same_text(top, listed->clone))
		load_clone(listed, top);
	if (!top || !listed->clone_index.len)
		return false;

	AUTO(held_version) file = load(&listed->upper, change->path, change->ours.mode);
	return !file.unreadable && index_has(&listed->clone_index, blob_id(listed->clone_id.hex, &file.text));
}

static char *reason_for(struct listed *listed, const struct change *change, const struct held_row *row)
{
	if (!held_versions_matter(row))
		return held_versions_reason(row, &(struct held_version){ change->host.mode },
					    &(struct held_version){ change->ours.mode });
	AUTO(held_version) old = load(&listed->host, change->path, row->harmless.len ? change->host.mode : 0);
	AUTO(held_version) new = load(&listed->upper, change->path, change->ours.mode);
	if (change->content) {
		buf_truncate(&new.text, 0);
		buf_add(&new.text, buf_text(change->content), change->content->len);
	}
	return held_versions_reason(row, &old, &new);
}

/* Whether a link takes the place of the host's virtualenv, or of the directory with its programs. */
static bool replaces_virtualenv(const struct listed *listed, const struct change *change)
{
	if (!S_ISLNK(change->ours.mode) || !S_ISDIR(change->host.mode))
		return false;
	AUTO_FREE char *mark = path_join(change->path, streq(path_name(change->path), "bin") ? "../" VIRTUALENV_MARK
											     : VIRTUALENV_MARK);
	return file_exists(listed->files->workspace.project, mark);
}

void listed_mark(struct listed *listed, struct change *change, size_t start)
{
	if (replaces_virtualenv(listed, change)) {
		change->held = "it replaces your virtualenv's interpreter";
		return;
	}
	struct held_match match = held_list_match(listed->list, change->path + start, S_ISLNK(change->ours.mode));
	if (!listed_row_applies(listed->files, match.row, change->path))
		return;
	struct held_row row = *match.row;
	bool is_installed = row.kind == HELD_INSTALLED || row.kind == HELD_SITE_PATHS ||
			    (row.kind == HELD_BYTECODE && match.in_package);
	if (is_installed && is_in_new_virtualenv(listed, change->path, start + match.start)) {
		if (row.kind != HELD_SITE_PATHS)
			return;
		row.kind = HELD_PATHS;
	}

	AUTO_FREE char *reason = reason_for(listed, change, &row);
	if (!reason && row.stays) {
		change->held = "it is for the agent in the sandbox alone";
		change->held_quietly = true;
	}
	if (!reason || (row.kind == HELD_ALWAYS && is_as_cloned(listed, change, start + match.start)))
		return;
	change->held = changes_note(&listed->files->changes, "%s", reason);
	if (row.kind == HELD_BYTECODE) {
		AUTO(held_version) new = load(&listed->upper, change->path, change->ours.mode);
		change->held_quietly = held_version_is_cache(change->path, &new);
	}
}

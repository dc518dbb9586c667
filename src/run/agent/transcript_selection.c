#include "run/agent/transcript_selection.h"

#include <errno.h>
#include <stdio.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "config/tools/settings.h"

enum { CHUNK = 8192, HEAD_LIMIT = 1 << 20, SETTLE_SECONDS = 2 };

/* Spares the parsing of most lines. A path with a character that JSON escapes has to be parsed. */
static bool may_name_project(const struct facts *facts, const char *line)
{
	vec_each(project, facts->projects)
		if (strstr(line, *project) || strpbrk(*project, "\"\\\t\n"))
			return true;
	return false;
}

static enum transcript_owner owner_by_line(const struct facts *facts, const char *field, const struct buf *line)
{
	const char *dot = strrchr(field, '.');
	AUTO_FREE char *quoted = xasprintf("\"%s\"", dot ? dot + 1 : field);
	AUTO(settings) settings = { 0 };
	if (!strstr(line->data, quoted))
		return OWNER_UNKNOWN;
	if (!may_name_project(facts, line->data) || !settings_parse(&settings, FORMAT_JSON, line))
		return OWNER_OTHER;
	enum transcript_owner owner = OWNER_UNKNOWN;
	vec_each(setting, &settings) {
		AUTO_FREE char *path = streq(setting->key, field) ? path_absolute("/", setting->value) : NULL;
		if (path && owner != OWNER_OTHER)
			owner = path_within_any(path, facts->projects) ? OWNER_PROJECT : OWNER_OTHER;
	}
	return owner;
}

enum transcript_owner transcript_owner(const struct facts *facts, const char *field, int dir, const char *name)
{
	AUTO_FD int file = field ? file_open_regular(dir, name) : -1;
	AUTO(buf) head = { 0 };
	enum transcript_owner owner = OWNER_UNKNOWN;
	char chunk[CHUNK];
	size_t start = 0;
	for (ssize_t len; !owner && file >= 0 && head.len < HEAD_LIMIT && (len = read(file, chunk, CHUNK)) > 0;) {
		buf_add(&head, chunk, (size_t)len);
		for (char *end; !owner && (end = memchr(head.data + start, '\n', head.len - start));) {
			struct buf line = { head.data + start, (size_t)(end - head.data) - start };
			*end = '\0';
			owner = owner_by_line(facts, field, &line);
			start += line.len + 1;
		}
	}
	return owner;
}

char *transcript_selection_path(const char *store, const struct transcript_dir *dir)
{
	return xasprintf("%s/selections/%s", store, dir->name);
}

struct selector {
	const struct facts *facts;
	const char *field;
	int host;
	int selection;
	struct strv known; /* the directories as the last start found them: a stamp, a space and a path */
	struct strv found; /* the same for this one */
};

static void selector_free(struct selector *self)
{
	close_fd(&self->host);
	close_fd(&self->selection);
	strv_free(&self->known);
	strv_free(&self->found);
}

static int copy_across(int from_dir, int to_dir, const char *name, const struct stat *status)
{
	AUTO_FD int from = file_open_regular(from_dir, name);
	AUTO_FD int to = from < 0 ? -1 : openat(to_dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	return to < 0 || file_copy_data(from, to) < 0 ? -1 : file_copy_attributes(from, status, to);
}

/* Returns 1 if the file can change what it is due without its directory changing: a copy, or one just begun. */
static int select_file(struct selector *self, int host, int selection, const char *name)
{
	enum { DAY = 24 * 60 * 60 };
	struct stat real;
	struct stat selected;
	if (file_status(host, name, &real) < 0 || file_status(selection, name, &selected) < 0)
		return -1;
	if (!S_ISREG(real.st_mode) || (real.st_ino == selected.st_ino && real.st_dev == selected.st_dev))
		return 0;
	if (selected.st_mode && real.st_size == selected.st_size && real.st_mtime == selected.st_mtime)
		return 1;
	enum transcript_owner owner = transcript_owner(self->facts, self->field, host, name);
	if (tree_remove(selection, name) < 0)
		return -1;
	if (owner != OWNER_PROJECT)
		return owner == OWNER_UNKNOWN && real.st_mtime > time(NULL) - DAY;
	if (linkat(host, name, selection, name, 0) == 0)
		return 0;
	return copy_across(host, selection, name, &real) < 0 ? -1 : 1;
}

/* Adds its directories to the paths. Returns 1 if the next start has to look again in any case. */
static int select_in(struct selector *self, const char *path, struct strv *paths)
{
	AUTO(strv) dirs = { 0 };
	AUTO(strv) files = { 0 };
	AUTO(strv) selected = { 0 };
	AUTO_FD int host = dir_walk(self->host, path, false);
	if (host < 0 || dir_list_apart(host, &dirs, &files) < 0)
		return 1;
	AUTO_FD int selection = dir_walk(self->selection, path, true);
	if (selection < 0 || dir_list(selection, &selected) < 0)
		return -1;
	vec_each(name, &selected)
		if (!file_exists(host, *name) && tree_remove(selection, *name) < 0)
			return -1;
	vec_each(name, &dirs) {
		AUTO_FREE char *below = path_join(path, *name);
		if (!strv_has(paths, below))
			strv_add(paths, below);
	}
	int again = 0;
	vec_each(name, &files) {
		int result = select_file(self, host, selection, *name);
		if (result < 0)
			return -1;
		again |= result;
	}
	return again;
}

static int visit(struct selector *self, const char *path, struct strv *paths)
{
	struct stat status;
	if (file_status(self->host, *path ? path : ".", &status) < 0 || !S_ISDIR(status.st_mode))
		return 0;
	AUTO_FREE char *stamped = xasprintf("%jd.%ld %s", (intmax_t)status.st_ctime, status.st_ctim.tv_nsec, path);
	int again = strv_has_sorted(&self->known, stamped) ? 0 : select_in(self, path, paths);
	bool is_settled = !again && status.st_ctime < time(NULL) - SETTLE_SECONDS;
	strv_take(&self->found, is_settled ? take_ptr(&stamped) : xasprintf("- %s", path));
	return again < 0 ? -1 : 0;
}

int transcript_selection_update(const struct facts *facts, const char *store, const struct transcript_dir *dir)
{
	AUTO_FREE char *path = transcript_selection_path(store, dir);
	AUTO_FREE char *index = xasprintf("%s.index", path);
	AUTO(selector) self = { facts, dir->entry->layout.field, dir_open(AT_FDCWD, dir->source), -1 };
	if (self.host < 0 || dir_make_path(path) < 0 || (self.selection = dir_open(AT_FDCWD, path)) < 0)
		return -1;
	AUTO(strv) paths = { 0 };
	strv_add(&paths, "");
	file_read_list(AT_FDCWD, index, &self.known);
	strv_sort(&self.known);
	vec_each(line, &self.known) {
		const char *space = strchr(*line, ' ');
		if (space && space[1])
			strv_add(&paths, space + 1);
	}
	for (size_t i = 0; i < paths.len; i++)
		if (visit(&self, paths.items[i], &paths) < 0)
			return -1;
	return file_replace_list(AT_FDCWD, index, &self.found, false);
}

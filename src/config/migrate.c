#include "config/migrate.h"

#include <stdio.h>
#include <sys/file.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/text.h"
#include "base/utf8.h"
#include "config/embedded.h"
#include "config/ini.h"
#include "config/legacy_script.h"

#define BACKUP ".0.1.0"

/* Without one of its comments, fewer lines than this are taken for the user's own. */
enum { TELLING_COUNT = 5 };

struct migration {
	struct strv comments; /* the template's */
	struct strv settings;
	struct strv found; /* the template's settings that the config has */
	bool has_comment;
	struct buf own; /* the config's other mounts */
	struct buf result;
};

static void migration_free(struct migration *self)
{
	strv_free(&self->comments);
	strv_free(&self->settings);
	strv_free(&self->found);
	buf_free(&self->own);
	buf_free(&self->result);
}

/* Whether a line under [mounts] is one of the template's, however it is spaced or quoted. */
static bool is_from_template(struct migration *self, char *line)
{
	if (strv_has(&self->comments, line))
		return self->has_comment = true;
	char *value = strpbrk(line, "=:");
	if (!value || strchr("#;", *line))
		return false;
	*value++ = '\0';
	AUTO_FREE char *key = text_lower(text_trim(line));
	AUTO_FREE char *setting = xasprintf("%s = %s", key, ini_unquote(value));
	bool found = strv_has(&self->settings, setting);
	if (found)
		strv_add(&self->found, setting);
	else
		buf_printf(&self->own, "%s\n", setting);
	return found;
}

/* The path that one of the template's settings mounts; NULL for a mask. */
static const char *mounted_by(const char *setting)
{
	return text_after(setting, "mask") ? NULL : strchr(setting, '~');
}

static bool is_still_mounted(const struct migration *self, const char *path)
{
	vec_each(setting, &self->found) {
		const char *other = mounted_by(*setting);
		if (other && (path_within(path, other) || path_within(other, path)))
			return true;
	}
	return false;
}

/* A skip would also drop a mount of the user's own at or below that path. */
static void add_skips(struct migration *self, const char *line_end)
{
	bool has_section = false;
	vec_each(setting, &self->settings) {
		const char *path = mounted_by(*setting);
		if (!path || is_still_mounted(self, path) || strstr(buf_text(&self->own), path + 1))
			continue;
		if (!has_section)
			buf_printf(&self->result, "%s[mounts]%s", line_end, line_end);
		has_section = true;
		buf_printf(&self->result, "skip = %s%s", path, line_end);
	}
}

/* Every other byte stays as it is. */
static char *without_template(const char *text, bool keep_numbers)
{
	AUTO(migration) self = { 0 };
	shipped_entries(shipped_old_template, "comment", &self.comments);
	shipped_entries(shipped_old_template, "setting", &self.settings);

	bool in_mounts = false;
	bool after_dropped = false;
	buf_add(&self.result, text, utf8_mark_length(text));
	for (const char *at = text + utf8_mark_length(text), *next; *at; at = next) {
		const char *end = at + strcspn(at, "\r\n");
		next = text_after(end, "\r\n") ? end + 2 : *end ? end + 1 : end;
		AUTO_FREE char *copy = xstrndup(at, (size_t)(end - at));
		char *line = text_trim(copy);
		ini_cut_comment(line);
		line = text_trim(line);
		if (*line == '[')
			in_mounts = strcasecmp(line, "[mounts]") == 0;
		after_dropped = *line ? in_mounts && is_from_template(&self, line) : after_dropped;
		const char *from = !after_dropped ? at : keep_numbers ? end : next;
		buf_add(&self.result, from, (size_t)(next - from));
	}
	if (self.found.len < (self.has_comment ? 1 : TELLING_COUNT))
		return NULL;
	add_skips(&self, strstr(text, "\r\n") ? "\r\n" : "\n");
	return buf_take(&self.result);
}

/* What the user has put back since then is their own. */
static bool was_migrated(const char *path)
{
	AUTO_FREE char *backup = xasprintf("%s" BACKUP, path);
	return file_exists(AT_FDCWD, backup);
}

char *migrate_text(const char *path, const char *text)
{
	AUTO_FREE char *migrated = without_template(text, true);
	return migrated && !was_migrated(path) ? take_ptr(&migrated) : NULL;
}

/* Replaces what a link leads to. The backup gets its name last, so that the next run finishes what a kill cut
 * short. */
static int rewrite(const char *path, const struct buf *old, const char *text)
{
	struct stat status;
	AUTO_FREE char *real = realpath(path, NULL);
	if (!real || stat(real, &status) < 0 || status.st_uid != geteuid() || !(status.st_mode & S_IWUSR))
		return -1;
	AUTO_FREE char *parent = path_parent(real);
	AUTO_FREE char *state = path_parent(path);
	AUTO_FREE char *draft = xasprintf("%s" BACKUP ".part", path_name(path));
	AUTO_FREE char *backup = xasprintf("%s" BACKUP, path_name(path));
	AUTO_FD int dir = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	AUTO_FD int backups = open(state, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (dir < 0 || backups < 0 || faccessat(dir, ".", W_OK, 0) < 0 ||
	    file_replace(backups, draft, old->data, old->len, true) < 0 ||
	    file_replace(dir, path_name(real), text, strlen(text), true) < 0)
		return -1;
	(void)!fchmodat(dir, path_name(real), status.st_mode & ACCESSPERMS, 0); /* Otherwise it stays private. */
	return renameat(backups, draft, backups, backup);
}

static char *read_migrated(const char *path, struct buf *old)
{
	if (was_migrated(path) || file_read(AT_FDCWD, path, SMALL_FILE_LIMIT, old) < 0 ||
	    strlen(buf_text(old)) != old->len || is_script_config(buf_text(old)))
		return NULL;
	return without_template(buf_text(old), false);
}

void migrate_file(struct policy *policy, const char *path)
{
	AUTO(buf) old = { 0 };
	AUTO_FREE char *text = read_migrated(path, &old);
	AUTO_FD int lock = text ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	if (lock < 0 || flock(lock, LOCK_EX) < 0)
		return;

	/* Another run may have been first. */
	buf_truncate(&old, 0);
	replace_text(&text, read_migrated(path, &old));
	AUTO_FREE char *name = path_abbreviate(path, policy->home);
	if (text && rewrite(path, &old, text) == 0)
		strv_take(
			&policy->warnings,
			xasprintf(
				"the mounts that 0.1.0 wrote into %s are built in now, and were taken out; the old "
				"file is %s" BACKUP,
				name, name));
}

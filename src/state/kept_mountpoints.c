#include "state/kept_mountpoints.h"

#include <errno.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/text.h"

int kept_mountpoints_read(int kept, struct strv *record)
{
	if (file_read_list(kept, MOUNT_POINTS, record) < 0 && errno != ENOENT)
		return -1;
	for (size_t i = record->len; i > 0; i--)
		if (!*record->items[i - 1] || record->items[i - 1][1] != '/')
			strv_remove(record, i - 1);
	strv_sort(record);
	return 0;
}

const char *kept_mountpoints_add(struct strv *record, enum made kind, const char *path)
{
	char *item = xasprintf("%c%s", kind, path);
	strv_take(record, item);
	char **place = vec_last(record);
	for (; place > record->items && strcmp(place[-1], item) > 0; place--)
		place[0] = place[-1];
	return *place = item;
}

bool kept_mountpoints_have(const struct strv *record, enum made kind, const char *path)
{
	AUTO_FREE char *item = xasprintf("%c%s", kind, path);
	return strv_has_sorted(record, item);
}

bool kept_mountpoints_match(const struct strv *record, const char *path, const struct stat *status)
{
	if (S_ISDIR(status->st_mode))
		return kept_mountpoints_have(record, MADE_DIRECTORY, path);
	if (S_ISLNK(status->st_mode))
		return kept_mountpoints_have(record, MADE_LINK, path);
	return S_ISREG(status->st_mode) &&
	       (kept_mountpoints_have(record, MADE_FILE, path) ||
		(!status->st_size && kept_mountpoints_have(record, MADE_EMPTY_FILE, path)));
}

/* The entry that path is or lies in, of the deepest home or temporary directory above, if that has this kind. */
static char *top_entry(const struct strv *record, enum made kind, const char *path)
{
	AUTO_FREE char *entry = xstrdup(path);
	while (!streq(entry, "/")) {
		AUTO_FREE char *parent = path_parent(entry);
		if (kept_mountpoints_have(record, MADE_HOME, parent) ||
		    kept_mountpoints_have(record, MADE_TEMP_DIR, parent))
			return kept_mountpoints_have(record, kind, parent) ? take_ptr(&entry) : NULL;
		replace_text(&entry, take_ptr(&parent));
	}
	return NULL;
}

char *kept_mountpoints_dot_entry(const struct strv *record, const char *path)
{
	AUTO_FREE char *entry = top_entry(record, MADE_HOME, path);
	return entry && *path_name(entry) == '.' ? take_ptr(&entry) : NULL;
}

char *kept_mountpoints_temp_entry(const struct strv *record, const char *path)
{
	return top_entry(record, MADE_TEMP_DIR, path);
}

#include "plan/host/written.h"

#include <errno.h>
#include <sys/file.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"

/* In a directory of its own, whose lock nothing else takes. */
#define DIRECTORY "written"
#define RECORD "list"

int written_read(struct written *written, const struct user *user, struct error *err)
{
	AUTO_FREE char *path = path_join(user->real_state, DIRECTORY "/" RECORD);
	if (!written->is_read && file_read_list(AT_FDCWD, path, &written->entries) < 0 && errno != ENOENT)
		return fail_errno(err, "cannot read %s", path);
	written->is_read = true;
	return 0;
}

const char *written_root(const struct written *written, const char *path)
{
	for (size_t i = 0; i < written->entries.len; i += 2)
		if (path_within(path, written->entries.items[i]))
			return written->entries.items[i];
	return NULL;
}

bool written_borrowed(const struct written *written, const struct strv *roots, const char *objects)
{
	for (size_t i = 1; i < written->entries.len; i += 2)
		if (streq(written->entries.items[i], objects) && strv_has(roots, written->entries.items[i - 1]))
			return true;
	return false;
}

int written_add(const struct user *user, const struct strv *dirs, const struct strv *alternates, struct error *err)
{
	AUTO(written) written = { 0 };
	AUTO_FREE char *path = path_join(user->real_state, DIRECTORY);
	AUTO_FD int place = dir_make_path(path) < 0 ? -1 : dir_open_locked(AT_FDCWD, path, LOCK_EX);
	if (place < 0)
		return fail_errno(err, "cannot open %s", path);
	if (written_read(&written, user, err) < 0)
		return -1;
	size_t before = written.entries.len;
	vec_each(dir, dirs) {
		if (written_root(&written, *dir))
			continue;
		strv_add_all(&written.entries, ARGV(*dir, ""));
		vec_each(objects, alternates) {
			AUTO_FREE char *real = realpath(*objects, NULL);
			if (real)
				strv_add_all(&written.entries, ARGV(*dir, real));
		}
	}
	if (written.entries.len > before && file_replace_list(place, RECORD, &written.entries, true) < 0)
		return fail_errno(err, "cannot write to %s", path);
	return 0;
}

void written_free(struct written *written)
{
	strv_free(&written->entries);
}

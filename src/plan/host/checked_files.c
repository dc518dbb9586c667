#include "plan/host/checked_files.h"

#include <time.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "plan/host/script_secrets.h"
#include "plan/host/unasked.h"

#define RECORD "checked-files"

enum { SIZE_LIMIT = 64 << 10, STALE_LIMIT = 2000 };

static char *stamp_of(const char *prefix, const struct stat *status)
{
	return xasprintf("%s%jx.%jx.%jx.%jx.%lx", prefix, (uintmax_t)status->st_dev, (uintmax_t)status->st_ino,
			 (uintmax_t)status->st_size, (uintmax_t)status->st_ctime, status->st_ctim.tv_nsec);
}

static void load(struct checked_files *checked, const struct user *user)
{
	struct stat program = { 0 };
	AUTO_FREE char *path = path_join(user->real_state, RECORD);
	if (stat("/proc/self/exe", &program) == 0)
		file_read_list(AT_FDCWD, path, &checked->known);
	checked->rule = stamp_of("", &program);
}

bool checked_files_holds_secret(struct checked_files *checked, const struct user *user, const char *path)
{
	struct stat status;
	if (lstat(path, &status) < 0 || !S_ISREG(status.st_mode) || status.st_size > SIZE_LIMIT)
		return false;
	if (!checked->rule)
		load(checked, user);
	AUTO_FREE char *stamp = stamp_of(checked->rule, &status);
	if (strv_has_sorted(&checked->known, stamp))
		return false;
	if (script_holds_secret(path) || file_holds_key(path))
		return true;
	/* One that has just changed could change again under the same stamp. */
	if (status.st_ctime < time(NULL) - 1)
		strv_take(&checked->fresh, take_ptr(&stamp));
	return false;
}

void checked_files_save(struct checked_files *checked, const struct user *user)
{
	if (!checked->fresh.len)
		return;
	if (checked->known.len < STALE_LIMIT)
		strv_extend(&checked->fresh, &checked->known);
	strv_sort_unique(&checked->fresh);
	AUTO_FD int state = dir_open(AT_FDCWD, user->real_state);
	file_replace_list(state, RECORD, &checked->fresh, false);
}

void checked_files_free(struct checked_files *checked)
{
	free(checked->rule);
	strv_free(&checked->known);
	strv_free(&checked->fresh);
}

#include "cmd/project/moved_match.h"

#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "sync/files/baseline.h"
#include "sync/git/refs.h"

/* Returns 1 if it has a file like one that the sandbox changed, 0 if not, and -1 if the sandbox changed none. */
static int has_a_base(int dir, const struct sandbox *sandbox)
{
	enum { RECORD_LIMIT = 1000 };
	AUTO(baseline) baseline = { 0 };
	int found = -1;
	for (int result = baseline_open(&baseline, sandbox->dir);
	     result >= 0 && baseline.path && baseline.records < RECORD_LIMIT;
	     result = baseline_advance(&baseline)) {
		struct stat status;
		if (!S_ISREG(baseline.base.stat.mode) || text_after(baseline.path, ".git/"))
			continue;
		if (file_status(dir, baseline.path, &status) == 0 && S_ISREG(status.st_mode) &&
		    status.st_size == baseline.base.stat.size)
			return 1;
		found = 0;
	}
	return found;
}

/* A rename keeps the time of birth, and a faithful copy is born later than it was last changed. */
static bool has_old_times(int dir, const struct sandbox *sandbox, time_t last_run)
{
	struct stat used = { 0 };
	fstat(sandbox->dir, &used);
	struct statx status = { 0 };
	if (statx(dir, "", AT_EMPTY_PATH, STATX_BTIME | STATX_MTIME, &status) < 0 ||
	    !(status.stx_mask & STATX_BTIME))
		return true;
	struct timespec born = { status.stx_btime.tv_sec, status.stx_btime.tv_nsec };
	struct timespec changed = { status.stx_mtime.tv_sec, status.stx_mtime.tv_nsec };
	return (born.tv_sec <= last_run && nanoseconds(born) < nanoseconds(used.st_mtim)) ||
	       nanoseconds(changed) < nanoseconds(born);
}

static bool history_began_since(int dir, time_t last_run)
{
	AUTO(strv) entries = { 0 };
	refs_read_log(dir, ".git/logs/HEAD", &entries);
	const char *date = entries.len && strstr(entries.items[0], "\tcommit (initial)")
				   ? strstr(entries.items[0], "> ")
				   : NULL;
	return date && strtoll(date + strlen("> "), NULL, 10) >= last_run;
}

bool moved_contents_match(const char *directory, const struct sandbox *sandbox, time_t last_run)
{
	AUTO_FD int dir = dir_open(AT_FDCWD, directory);
	if (dir < 0)
		return false;
	int has_base = has_a_base(dir, sandbox);
	return has_base &&
	       (has_old_times(dir, sandbox, last_run) || (has_base > 0 && !history_began_since(dir, last_run)));
}

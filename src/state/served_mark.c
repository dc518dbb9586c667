#include "state/served_mark.h"

#include <sys/file.h>

#include "base/sys/file.h"

#define MARK "served"
#define DRAFT "served.new"

int served_mark_create(struct sandbox *sandbox, struct error *err)
{
	if (sandbox_create(sandbox, err) < 0)
		return -1;
	AUTO_FD int file = openat(sandbox->dir, DRAFT, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (file < 0 || flock(file, LOCK_EX) < 0 || rename_to_vacant(sandbox->dir, DRAFT, sandbox->dir, MARK) < 0)
		return fail_errno(err, "cannot set up %s", sandbox->path);
	return sandbox_reload(sandbox, err) < 0 ? -1 : take_fd(&file);
}

enum served_mark served_mark_on(const struct sandbox *sandbox)
{
	AUTO_FD int file = sandbox->dir < 0 ? -1 : file_open_regular(sandbox->dir, MARK);
	return file < 0                             ? SERVED_MARK_NONE
	       : flock(file, LOCK_SH | LOCK_NB) < 0 ? SERVED_MARK_HELD
						    : SERVED_MARK_ABANDONED;
}

void served_mark_remove(const struct sandbox *sandbox)
{
	file_remove(sandbox->dir, MARK);
}

#include "sync/files/workspace.h"

#include <errno.h>

#include "base/sys/tree.h"

static bool is_replaced(const struct workspace *workspace)
{
	const struct stat *was = &workspace->sandbox->adopted;
	struct stat now;
	if (workspace->project < 0)
		return errno == ENOENT || errno == ENOTDIR;
	return fstat(workspace->project, &now) == 0 && (now.st_ino != was->st_ino || now.st_dev != was->st_dev);
}

int workspace_open(struct workspace *workspace, struct sandbox *sandbox, const struct owner *owner,
		   struct report *report, struct error *err)
{
	*workspace = (struct workspace){ sandbox, owner, report, dir_open(AT_FDCWD, sandbox->project), -1 };
	/* Settling against another directory would drop the changes that say nothing about that one. */
	if (sandbox->adopted.st_mode && is_replaced(workspace))
		return fail(
			err,
			"%s has been moved, deleted or replaced meanwhile; its changes are kept, so review them with "
			"--check-diff where it is now",
			sandbox->label);
	if (workspace->project < 0)
		return fail_errno(err, "cannot open %s", sandbox->label);
	if (sandbox->dir >= 0 && (workspace->upper = dir_open(sandbox->dir, "upper")) < 0 && errno != ENOENT)
		return fail_errno(err, "cannot open %s/upper", sandbox->path);
	return 0;
}

void workspace_free(struct workspace *workspace)
{
	close_fd(&workspace->project);
	close_fd(&workspace->upper);
}

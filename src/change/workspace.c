#include "change/workspace.h"

#include <errno.h>

#include "sys/tree.h"

int workspace_open(struct workspace *workspace, struct sandbox *sandbox, const struct owner *owner,
		   struct report *report, struct error *err)
{
	*workspace = (struct workspace){ sandbox, owner, report, NULL, dir_open(AT_FDCWD, sandbox->project), -1 };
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

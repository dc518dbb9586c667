#include "repo/held_copy.h"

#include <errno.h>

#include "base/path.h"
#include "base/text.h"
#include "repo/held.h"
#include "sys/file.h"
#include "sys/tree.h"

static int add_all(struct changes *changes, int dir, const char *path, int depth)
{
	struct stat status;
	if (file_status(dir, path_name(path), &status) < 0)
		return -1;
	vec_push(changes, (struct change){ .path = xstrdup(path), .ours = identity_of(&status) });
	if (!S_ISDIR(status.st_mode))
		return 0;
	AUTO(strv) names = { 0 };
	errno = ENAMETOOLONG;
	AUTO_FD int below = depth < TREE_DEPTH_LIMIT ? dir_open(dir, path_name(path)) : -1;
	if (below < 0 || dir_list(below, &names) < 0)
		return -1;
	vec_each(name, &names) {
		AUTO_FREE char *child = path_join(path, *name);
		if (add_all(changes, below, child, depth + 1) < 0)
			return -1;
	}
	return 0;
}

static bool is_replaced(const struct project *project, const char *path)
{
	AUTO_FREE char *top = path_parent(path);
	vec_each(repository, &project->repositories)
		vec_each(checkout, &repository->checkouts)
			if (same_text(checkout->beside, top) && !repository->problem)
				return true;
	return false;
}

/* As that of a work tree does that was made in the mode write. */
static bool names_host_record(const struct project *project, int dir, const char *path)
{
	AUTO(cursor) cursor = CURSOR(dir);
	AUTO(buf) text = { 0 };
	if (!project->place.common ||
	    content_load((struct entry){ cursor_parent(&cursor, path, false), ".git", S_IFREG }, &text) < 0)
		return false;
	AUTO_FREE char *start = xasprintf("gitdir: %s/worktrees/", project->place.common);
	const char *name = text_after(buf_text(&text), start);
	return name && !strchr(name, '/');
}

int held_in_copy(const struct project *project, int dir, const char *path, struct strv *held)
{
	/* As if it were new in an empty project. */
	AUTO(pending) copy = PENDING_INIT;
	copy.sandbox.project = path_parent(path);
	copy.workspace.upper = dup_fd(dir);
	if (add_all(&copy.changes, dir, path_name(path), 0) < 0)
		return -1;
	changes_sort(&copy.changes);
	AUTO(rules) none = { 0 };
	hold_in_project(&copy, &none);
	vec_each(change, &copy.changes) {
		AUTO_FREE char *whole = path_join(copy.sandbox.project, change->path);
		bool is_pointer = S_ISREG(change->ours.mode) && text_ends_with(change->path, "/.git");
		if (change->held &&
		    !(is_pointer && (is_replaced(project, whole) || names_host_record(project, dir, change->path))))
			strv_take(held, xasprintf("%s (%s)", whole, change->held));
	}
	return 0;
}

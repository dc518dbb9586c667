#include "state/redacted.h"

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "state/worktree_detect.h"

bool redacted_is_dotenv_name(const char *name)
{
	const char *rest = text_after(name, ".env");
	return rest && (!*rest || *rest == '.' || *rest == '~');
}

static bool is_linked_work_tree(int project, const char *path)
{
	AUTO_FD int dir = open_beneath(project, path, O_PATH | O_DIRECTORY, 0);
	AUTO_FREE char *record = NULL;
	if (dir >= 0)
		work_tree_at(dir, "/", &record);
	AUTO_FREE char *common = work_tree_common(record);
	return common != NULL;
}

int redacted_depth(int project, const char *path)
{
	AUTO_FREE char *dir = path_parent(path);
	int depth = 0;
	for (; depth <= DOTENV_DEPTH && *dir && !is_linked_work_tree(project, dir); depth++)
		replace_text(&dir, path_parent(dir));
	return depth;
}

bool redacted_is_dotenv(int project, const char *path)
{
	return redacted_is_dotenv_name(path_name(path)) && redacted_depth(project, path) <= DOTENV_DEPTH;
}

bool redacted_is_in_git_directory(const char *path)
{
	return text_after(path, ".git/") || strstr(path, "/.git/");
}

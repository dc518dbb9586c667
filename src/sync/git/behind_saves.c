#include "sync/git/behind_saves.h"

#include "base/path.h"
#include "base/sys/file.h"

#define SOME_FILE "100644"

/* Git writes HEAD itself only for a switch, or while it is detached. */
static int64_t switched_at(const struct gitdir_location *location)
{
	struct stat status;
	AUTO_FREE char *head = path_join(location->own, "HEAD");
	return stat(head, &status) == 0 ? nanoseconds(status.st_mtim) : INT64_MAX;
}

/* For a deleted file, the nearest directory tells. */
static int64_t changed_at(int project, const char *path)
{
	struct stat status;
	AUTO_FD int entry = open_beneath(project, path, O_PATH, 0);
	if (entry >= 0 && fstat(entry, &status) == 0)
		return nanoseconds(status.st_ctim);
	AUTO_FREE char *above = path_parent(path);
	return *path ? changed_at(project, above) : 0;
}

int behind_saves_list(const struct own_checkout *self, struct index_diff *saves)
{
	struct project *project = self->project;
	struct strv *followed = &project->position.followed;
	AUTO(strv) lines = { 0 };
	AUTO(strv) to_follow = { 0 };
	if (same_text(self->now.seen.branch, project->position.left.branch))
		return 0;
	int64_t since = switched_at(&project->location);
	if (git_list(&self->git, ARGV("ls-files", "-z", "-t", "--modified", "--others", "--exclude-standard"), NULL,
		     '\0', &lines, self->err) < 0)
		return -1;

	vec_each(line, &lines) {
		bool is_tracked = **line != '?';
		AUTO_FREE char *name = strlen(*line) > 2 ? xstrdup(*line + 2) : NULL;
		if (name && text_ends_with(name, "/")) /* a repository of its own */
			name[strlen(name) - 1] = '\0';
		AUTO_FREE char *path = name ? own_checkout_path(self, name) : NULL;
		if (!path || strv_has_sorted(followed, path))
			continue;
		if (changed_at(project->files.workspace.project, path) >= since)
			index_diff_add(saves, name, SOME_FILE, is_tracked ? SOME_FILE : "");
		else
			strv_add(&to_follow, path);
	}
	strv_extend(followed, &to_follow);
	strv_sort(followed);
	return 0;
}

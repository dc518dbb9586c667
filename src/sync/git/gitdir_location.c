#include "sync/git/gitdir_location.h"

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "sync/git/gitdir.h"

/* The real path that a one-line file names after prefix, or NULL. */
static char *read_path_file(const char *dir, const char *name, const char *prefix)
{
	AUTO_FREE char *path = path_join(dir, name);
	AUTO_FREE char *text = file_read_text(AT_FDCWD, path);
	const char *named = text ? text_after(text_trim(text), prefix) : NULL;
	AUTO_FREE char *target = named ? path_absolute(dir, named) : NULL;
	return target ? realpath(target, NULL) : NULL;
}

bool gitdir_location_at(struct gitdir_location *location, const char *top)
{
	struct stat status;
	AUTO_FREE char *entry = path_join(top, ".git");
	if (stat(entry, &status) < 0)
		return false;
	AUTO_FREE char *own =
		S_ISDIR(status.st_mode) ? realpath(entry, NULL) : read_path_file(top, ".git", "gitdir: ");
	AUTO_FREE char *head = own ? path_join(own, "HEAD") : NULL;
	if (!head || !file_exists(AT_FDCWD, head))
		return false;

	char *common = read_path_file(own, "commondir", "");
	location->common = common ? common : xstrdup(own);
	location->own = take_ptr(&own);
	location->top = xstrdup(top);
	return true;
}

bool gitdir_location_around(struct gitdir_location *location, const char *path, const struct user *user)
{
	AUTO_FREE char *top = xstrdup(path);
	for (; !path_within(user->real_home, top); replace_text(&top, path_parent(top))) {
		struct stat repository;
		struct stat project;
		if (!gitdir_location_at(location, top))
			continue;
		if (stat(location->common, &repository) == 0 && stat(path, &project) == 0 &&
		    (repository.st_uid == user->uid || repository.st_uid == project.st_uid))
			return true;
		gitdir_location_free(location);
		break;
	}
	return false;
}

char *gitdir_location_work_tree(const char *dir)
{
	AUTO_FREE char *parent = path_parent(dir);
	AUTO_FREE char *entry = streq(path_name(parent), "worktrees") ? read_path_file(dir, "gitdir", "") : NULL;
	if (entry)
		return path_parent(entry);

	AUTO(gitconfig) config = { 0 };
	AUTO_FREE char *path = path_join(dir, "config");
	AUTO_FREE char *own = path_join(dir, "config.worktree");
	gitconfig_load(&config, path, "/");
	/* git sparse-checkout turns this on, and moves both keys there. */
	if (gitconfig_is_on(&config, "extensions.worktreeconfig"))
		gitconfig_load(&config, own, "/");
	const char *named = gitconfig_value(&config, "core.worktree");
	AUTO_FREE char *top = named ? path_absolute(dir, named) : NULL;
	if (top)
		return realpath(top, NULL);
	return streq(path_name(dir), ".git") && !gitconfig_is_on(&config, "core.bare") ? take_ptr(&parent) : NULL;
}

bool gitdir_location_links_back(const struct gitdir_location *location)
{
	AUTO_FREE char *top = gitdir_location_work_tree(location->own);
	return top && streq(top, location->top) && path_within(location->own, location->common);
}

void gitdir_location_list_work_trees(const char *common, const char *project, struct strv *paths)
{
	AUTO_FREE char *records = path_join(common, "worktrees");
	AUTO_FD int dir = dir_open(AT_FDCWD, records);
	AUTO(strv) names = { 0 };
	if (dir >= 0)
		dir_list(dir, &names);
	vec_each(name, &names) {
		AUTO_FREE char *record = path_join(records, *name);
		AUTO_FREE char *top = gitdir_location_work_tree(record);
		if (top && path_inside(top, project) && file_exists(AT_FDCWD, top))
			strv_add(paths, path_below(top, project));
	}
}

const char *gitdir_location_operation(const char *dir)
{
	for (const char *const *mark = gitdir_operation_marks; *mark; mark++) {
		AUTO_FREE char *path = path_join(dir, *mark);
		if (file_exists(AT_FDCWD, path))
			return gitdir_operation(*mark);
	}
	return NULL;
}

void gitdir_location_load_own_config(const struct gitdir_location *location, const char *home,
				     struct gitconfig *config)
{
	AUTO_FREE char *shared = path_join(location->common, "config");
	AUTO_FREE char *own = path_join(location->own, "config.worktree");
	gitconfig_load(config, shared, home);
	gitconfig_load(config, own, home);
}

void gitdir_location_load_config(const struct gitdir_location *location, const char *home, struct gitconfig *config)
{
	gitconfig_load_global(config, home);
	gitdir_location_load_own_config(location, home, config);
}

void gitdir_location_free(struct gitdir_location *location)
{
	free(location->top);
	free(location->own);
	free(location->common);
	*location = (struct gitdir_location){ 0 };
}

#include "run/watch/prefetch.h"

#include <linux/openat2.h>
#include <sys/stat.h>

#include "base/path.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "sync/git/command.h"
#include "sync/git/gitdir_location.h"

/* Each takes memory in the kernel and in fuse-overlayfs. */
enum { FILE_LIMIT = 100000 };

void prefetch_choose(const char *project, struct strv *paths)
{
	AUTO(gitdir_location) place = { 0 };
	AUTO(error) ignored = { 0 };
	if (!gitdir_location_at(&place, project))
		return;
	AUTO(git) git = git_at(place.own, place.top);
	git_list(&git, ARGV("ls-files", "-z"), NULL, '\0', paths, &ignored);
}

void prefetch_overlay(int root, const struct strv *paths, const atomic_bool *stop)
{
	AUTO_FREE char *current = NULL;
	AUTO_FD int dir = -1;
	for (size_t i = 0; i < paths->len && i < FILE_LIMIT && !*stop; i++) {
		AUTO_FREE char *parent = path_parent(paths->items[i]);
		if (!same_text(parent, current)) {
			AUTO(strv) names = { 0 };
			if (replace_fd(&dir, open_beneath(root, parent, O_RDONLY | O_DIRECTORY, RESOLVE_NO_XDEV)) >=
			    0)
				dir_list(dir, &names);
			replace_text(&current, take_ptr(&parent));
		}
		struct stat status;
		fstatat(dir, path_name(paths->items[i]), &status, AT_SYMLINK_NOFOLLOW);
	}
}

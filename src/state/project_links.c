#include "state/project_links.h"

#include <dirent.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/text.h"
#include "plan/host/resolve.h"

/* A link in the host's home may be missing inside, so the target counts as it is written too. */
static void add_target(const char *project, const char *dir, const char *text, struct strv *targets)
{
	AUTO_FREE char *target = path_absolute(dir, text);
	if (path_within(target, project))
		return;
	AUTO_FREE char *parent = path_parent(target);
	AUTO_FREE char *real = resolve_loosely(parent);
	strv_add(targets, target);
	if (!streq(real, parent))
		strv_take(targets, path_join(real, path_name(target)));
}

void project_links_find(const char *project, struct strv *targets)
{
	AUTO(strv) queue = { 0 };
	size_t seen = 0;
	strv_add(&queue, project);
	for (size_t i = 0; i < queue.len && seen < PROJECT_LINKS_LIMIT; i++) {
		const char *path = queue.items[i];
		DIR *dir = opendir(path);
		for (const struct dirent *entry; dir && seen < PROJECT_LINKS_LIMIT && (entry = readdir(dir));
		     seen++) {
			const char *name = entry->d_name;
			bool is_unknown = entry->d_type == DT_UNKNOWN;
			AUTO_FREE char *text =
				entry->d_type == DT_LNK || is_unknown ? link_read(dirfd(dir), name) : NULL;
			if (text)
				add_target(project, path, text, targets);
			else if ((entry->d_type == DT_DIR || is_unknown) &&
				 !text_is_one_of(name, ARGV(".", "..", ".git", "node_modules")))
				strv_take(&queue, path_join(path, name));
		}
		if (dir)
			closedir(dir);
	}
}

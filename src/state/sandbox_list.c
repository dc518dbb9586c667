#include "state/sandbox_list.h"

#include <stdio.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "state/dir_identity.h"
#include "state/history.h"
#include "state/reviews.h"

/* No sandbox's directory ends like this, since a name has no "~". */
#define REMOVED "~removed"

static int compare_entries(const void *left, const void *right)
{
	const struct sandbox_list_entry *a = left;
	const struct sandbox_list_entry *b = right;
	int by_project = path_compare(a->project, b->project);
	return by_project ? by_project : strcmp(a->name, b->name);
}

/* What follows the last "@", unless that is part of the project's own name. */
static const char *name_in(const char *directory, const char *project)
{
	const char *at = strrchr(directory, '@');
	const char *base = path_name(project);
	bool is_projects = at && strncmp(directory, base, (size_t)(at - directory) + 1) == 0;
	return at && !is_projects ? at + 1 : DEFAULT_NAME;
}

void sandbox_list_load(struct sandbox_list *sandboxes, const struct state *state, const char *project)
{
	enum { SURE_PREFIX = 100 }; /* of a project's name, which may be cut short */
	AUTO(strv) names = { 0 };
	AUTO_FREE char *prefix = xstrndup(project ? path_name(project) : "", SURE_PREFIX);
	if (state->dir < 0 || dir_list(state->dir, &names) < 0)
		return;
	vec_each(name, &names) {
		bool wanted = text_after(*name, prefix) && !text_ends_with(*name, REMOVED);
		AUTO_FD int dir = wanted ? dir_open(state->dir, *name) : -1;
		AUTO_FREE char *owner = dir < 0 ? NULL : sandbox_recorded_project(dir);
		if (!owner || (project && !streq(owner, project)))
			continue;
		char *own_name = xstrdup(name_in(*name, owner));
		vec_push(sandboxes,
			 (struct sandbox_list_entry){ take_ptr(&owner), own_name, xstrdup(*name),
						      link_read(dir, INODE), sandbox_dir_has_layer(dir) });
	}
	vec_sort(sandboxes, compare_entries);
}

void sandbox_list_keep_named(struct sandbox_list *sandboxes, const char *name)
{
	size_t kept = 0;
	vec_each(entry, sandboxes) {
		if (same_text(entry->name, name)) {
			sandboxes->items[kept++] = *entry;
		} else {
			free(entry->project);
			free(entry->name);
			free(entry->directory);
			free(entry->inode);
		}
	}
	sandboxes->len = kept;
}

void sandbox_list_free(struct sandbox_list *sandboxes)
{
	sandbox_list_keep_named(sandboxes, NULL);
	free(sandboxes->items);
}

int sandbox_remove(struct sandbox *sandbox, const struct state *state, struct error *err)
{
	AUTO_FREE char *hash = state_hash(ARGV(sandbox->path));
	AUTO_FREE char *leftovers = xasprintf("%s.%d" REMOVED, hash, getpid());
	if (renameat(state->dir, path_name(sandbox->path), state->dir, leftovers) < 0)
		return fail_errno(err, "cannot remove %s", sandbox->path);
	reviews_remove(sandbox);
	history_remove(sandbox);
	state_drop_project(&(struct state){ state->user, state->dir, sandbox->name }, sandbox->project);
	if (tree_remove(state->dir, leftovers) == 0)
		return 0;
	error_set_errno(err, "cannot delete all the files of %s", sandbox->label);
	return fail_advice(err, "--prune tries again");
}

void sandbox_list_leftovers(const struct state *state, struct strv *names)
{
	AUTO(strv) all = { 0 };
	if (state->dir >= 0)
		dir_list(state->dir, &all);
	vec_each(name, &all)
		if (text_ends_with(*name, REMOVED))
			strv_add(names, *name);
}

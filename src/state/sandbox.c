#include "state/sandbox.h"

#include <errno.h>
#include <limits.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "state/dir_identity.h"
#include "state/lock.h"
#include "state/restore_swap.h"
#include "state/sandbox_records.h"

static int try_name(struct sandbox *sandbox, const struct state *state, const char *hash, int digits)
{
	AUTO_FREE char *stem = xasprintf("_%.*s", digits, hash);
	AUTO_FREE char *ending = state_with_name(state, stem);
	AUTO_FREE char *name =
		xasprintf("%.*s%s", NAME_MAX - (int)strlen(ending), path_name(sandbox->project), ending);
	replace_text(&sandbox->path, path_join(state->user->real_state, name));
	errno = ENOENT;
	return replace_fd(&sandbox->dir, state->dir < 0 ? -1 : dir_open(state->dir, name));
}

static void describe(struct sandbox *sandbox, const struct state *state, const char *project)
{
	sandbox->project = xstrdup(project);
	sandbox->name = xstrdup(state->name);
	sandbox->label = path_abbreviate(project, state->user->real_home);
	if (!streq(state->name, DEFAULT_NAME))
		replace_text(&sandbox->label, xasprintf("%s (%s)", sandbox->label, state->name));
}

int sandbox_open(struct sandbox *sandbox, const struct state *state, const char *project, const char *directory,
		 struct error *err)
{
	describe(sandbox, state, project);
	sandbox->path = path_join(state->user->real_state, directory);
	sandbox->dir = dir_open(state->dir, directory);
	return sandbox->dir < 0 ? fail_errno(err, "cannot open %s", sandbox->path) : 0;
}

int sandbox_find(struct sandbox *sandbox, const struct state *state, const char *project, struct error *err)
{
	enum { SHORT_HASH = 6, FULL_HASH = 32 };
	describe(sandbox, state, project);

	/* The second of two projects that share a short name gets the whole hash, and keeps it. */
	AUTO_FREE char *hash = state_hash(ARGV(project));
	bool is_recorded = false;
	if (try_name(sandbox, state, hash, FULL_HASH) < 0 && try_name(sandbox, state, hash, SHORT_HASH) >= 0) {
		is_recorded = records_name_project(sandbox->dir, project);
		AUTO_FREE char *owner = records_other_owner(sandbox, is_recorded);
		if (owner)
			try_name(sandbox, state, hash, FULL_HASH);
	}
	if (sandbox->dir < 0)
		return errno == ENOENT ? 0 : fail_errno(err, "cannot open %s", sandbox->path);
	return records_examine(sandbox, sandbox, is_recorded, err);
}

int sandbox_find_named(struct sandbox *sandbox, const struct state *state, const char *project, const char *name,
		       struct error *err)
{
	return sandbox_find(sandbox, &(struct state){ state->user, state->dir, name }, project, err);
}

int sandbox_find_part(struct sandbox *part, const struct sandbox *whole, const struct state *state,
		      const char *git_dir, struct error *err)
{
	AUTO_FREE char *hash = state_hash(ARGV(git_dir));
	part->project = xstrdup(git_dir);
	part->label = path_abbreviate(git_dir, state->user->real_home);
	part->path = xasprintf("%s/git_%.16s", whole->path, hash);
	part->dir = dir_open(AT_FDCWD, part->path);
	if (part->dir < 0)
		return errno == ENOENT ? 0 : fail_errno(err, "cannot open %s", part->path);
	return records_examine(part, whole, false, err);
}

int sandbox_create(struct sandbox *sandbox, struct error *err)
{
	if (sandbox->dir < 0 && (sandbox->dir = dir_ensure(AT_FDCWD, sandbox->path)) < 0)
		return fail_errno(err, "cannot create %s", sandbox->path);
	return 0;
}

int sandbox_reload(struct sandbox *sandbox, struct error *err)
{
	if (sandbox_read_records(sandbox, err) < 0)
		return -1;
	AUTO_FREE char *owner = records_other_owner(sandbox, records_name_project(sandbox->dir, sandbox->project));
	if (owner)
		return fail(err, "%s has just been taken for %s; try again", sandbox->path, owner);
	/* A restore may have brought no layer. */
	if (!file_exists(sandbox->dir, "upper") && mkdirat(sandbox->dir, "upper", 0700) < 0)
		return fail_errno(err, "cannot create %s/upper", sandbox->path);
	if (records_raise_format(sandbox) < 0)
		return fail_errno(err, "cannot set up %s", sandbox->path);
	file_status(AT_FDCWD, sandbox->project, &sandbox->project_status);
	inode_record(sandbox);
	return 0;
}

bool sandbox_dir_has_layer(int dir)
{
	AUTO_FD int upper = dir_open(dir, "upper");
	return upper < 0 ? errno == EACCES : dir_is_empty(upper) != 1;
}

bool sandbox_has_layer(const struct sandbox *sandbox)
{
	return sandbox->dir >= 0 && sandbox_dir_has_layer(sandbox->dir);
}

void sandbox_dir_list_parts(int dir, struct strv *names)
{
	AUTO(strv) all = { 0 };
	if (dir >= 0)
		dir_list(dir, &all);
	vec_each(name, &all)
		if (text_after(*name, "git_"))
			strv_add(names, *name);
}

bool sandbox_has_part_with_layer(const struct sandbox *sandbox, const struct sandbox *known)
{
	AUTO(strv) names = { 0 };
	sandbox_dir_list_parts(sandbox->dir, &names);
	vec_each(name, &names) {
		bool is_known = known && known->dir >= 0 && streq(*name, path_name(known->path));
		AUTO_FD int part = is_known ? -1 : dir_open(sandbox->dir, *name);
		if (part >= 0 && sandbox_dir_has_layer(part))
			return true;
	}
	return false;
}

bool sandbox_holds_work(const struct sandbox *sandbox)
{
	return sandbox_has_layer(sandbox) || sandbox_has_part_with_layer(sandbox, NULL) ||
	       file_exists(sandbox->dir, "journal") || restore_swap_is_unfinished(sandbox);
}

void sandbox_set_reviewed(const struct sandbox *sandbox, bool reviewed)
{
	if (reviewed)
		mknodat(sandbox->dir, "reviewed", S_IFREG | 0600, 0);
	else
		file_remove(sandbox->dir, "reviewed");
}

bool sandbox_is_reviewed(const struct sandbox *sandbox)
{
	return file_exists(sandbox->dir, "reviewed");
}

void sandbox_free(struct sandbox *sandbox)
{
	sandbox_unlock(sandbox);
	close_fd(&sandbox->dir);
	strv_free(&sandbox->hidden);
	free(sandbox->project);
	free(sandbox->name);
	free(sandbox->label);
	free(sandbox->path);
}

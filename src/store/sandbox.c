#include "store/sandbox.h"

#include <errno.h>
#include <limits.h>

#include "base/path.h"
#include "base/text.h"
#include "store/format.h"
#include "store/lock.h"
#include "store/swap.h"
#include "sys/file.h"
#include "sys/tree.h"

/* The script wrote no such record, but left "merged" pointing at the project. */
char *sandbox_recorded_project(int dir)
{
	char *project = file_read_text(dir, "project");
	return project ? project : link_read(dir, "merged");
}

#define HIDDEN "hidden"

static int raise_format(struct sandbox *sandbox)
{
	if (sandbox->format < SANDBOX_FORMAT && format_write(sandbox->dir, SANDBOX_FORMAT) < 0)
		return -1;
	sandbox->format = SANDBOX_FORMAT;
	return 0;
}

int sandbox_read_hidden(int dir, struct strv *patterns)
{
	AUTO(strv) stored = { 0 };
	if (file_read_list(dir, HIDDEN, &stored) < 0)
		return errno == ENOENT ? 0 : -1;
	strv_merge(patterns, &stored);
	return 0;
}

int sandbox_read_records(struct sandbox *sandbox, struct error *err)
{
	strv_free(&sandbox->hidden);
	if (sandbox_read_hidden(sandbox->dir, &sandbox->hidden) < 0)
		return fail_errno(err, "cannot read %s/" HIDDEN, sandbox->path);
	int format = format_read(sandbox->dir, sandbox->path, SANDBOX_FORMAT, err);
	if (format < 0)
		return -1;
	sandbox->format = format;
	AUTO_FREE char *name = file_read_text(sandbox->dir, "engine");
	int engine = name ? text_index(engine_names, text_trim(name)) : errno == ENOENT ? ENGINE_FUSE : -1;
	if (engine < 0)
		return fail(err, "%s/engine is damaged; it should hold fuse or kernel", sandbox->path);
	sandbox->engine = (enum engine)engine;
	return 0;
}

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

int sandbox_find(struct sandbox *sandbox, const struct state *state, const char *project, struct error *err)
{
	enum { SHORT_HASH = 6, FULL_HASH = 32 };
	sandbox->project = xstrdup(project);
	sandbox->name = xstrdup(state->name);
	sandbox->label = path_abbreviate(project, state->user->real_home);
	if (!streq(state->name, DEFAULT_NAME))
		replace_text(&sandbox->label, xasprintf("%s (%s)", sandbox->label, state->name));

	/* The second of two projects that share a short name gets the whole hash, and keeps it. */
	AUTO_FREE char *hash = state_hash(ARGV(project));
	if (try_name(sandbox, state, hash, FULL_HASH) < 0 && try_name(sandbox, state, hash, SHORT_HASH) >= 0) {
		AUTO_FREE char *owner = sandbox_recorded_project(sandbox->dir);
		if (owner && !streq(owner, project))
			try_name(sandbox, state, hash, FULL_HASH);
	}
	if (sandbox->dir < 0)
		return errno == ENOENT ? 0 : fail_errno(err, "cannot open %s", sandbox->path);
	return sandbox_read_records(sandbox, err);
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
	return sandbox_read_records(part, err);
}

int sandbox_create(struct sandbox *sandbox, struct error *err)
{
	if (sandbox->dir < 0 && (sandbox->dir = dir_ensure(AT_FDCWD, sandbox->path)) < 0)
		return fail_errno(err, "cannot create %s", sandbox->path);
	return 0;
}

/* A crash of the script leaves its mount point in place of the link. */
static int link_merged(const struct sandbox *sandbox)
{
	unlinkat(sandbox->dir, "merged", AT_REMOVEDIR);
	return symlinkat(sandbox->project, sandbox->dir, "merged") < 0 && errno != EEXIST ? -1 : 0;
}

int sandbox_adopt(struct sandbox *sandbox, struct error *err)
{
	if (sandbox_read_records(sandbox, err) < 0)
		return -1;
	AUTO_FREE char *owner = sandbox_recorded_project(sandbox->dir);
	if (owner && !streq(owner, sandbox->project))
		return fail(err, "%s has just been taken for %s; try again", sandbox->path, owner);
	/* A restore may have brought hidden paths, or no layer. */
	if (!file_exists(sandbox->dir, "upper") && mkdirat(sandbox->dir, "upper", 0700) < 0)
		return fail_errno(err, "cannot create %s/upper", sandbox->path);
	if ((!sandbox->format &&
	     (link_merged(sandbox) < 0 || file_create(sandbox->dir, "project", sandbox->project) < 0)) ||
	    raise_format(sandbox) < 0)
		return fail_errno(err, "cannot set up %s", sandbox->path);
	return 0;
}

int sandbox_set_hidden(struct sandbox *sandbox, const struct strv *patterns, struct error *err)
{
	AUTO(buf) packed = { 0 };
	strv_pack(patterns, '\0', &packed);
	if (packed.len ? file_replace(sandbox->dir, HIDDEN, packed.data, packed.len, true) < 0
		       : sandbox->hidden.len && file_remove(sandbox->dir, HIDDEN) < 0)
		return fail_errno(err, "cannot write %s/" HIDDEN, sandbox->path);
	strv_free(&sandbox->hidden);
	strv_split(&sandbox->hidden, packed.data, packed.len, '\0');
	return 0;
}

int sandbox_share_hidden(const struct sandbox *sandbox, int to)
{
	return sandbox->hidden.len ? linkat(sandbox->dir, HIDDEN, to, HIDDEN, 0) : 0;
}

int sandbox_add_hidden_from(struct sandbox *sandbox, int from, struct error *err)
{
	AUTO(strv) patterns = { 0 };
	strv_extend(&patterns, &sandbox->hidden);
	if (sandbox_read_hidden(from, &patterns) < 0)
		return fail_errno(err, "cannot read what was hidden in %s", sandbox->path);
	return sandbox_set_hidden(sandbox, &patterns, err);
}

int sandbox_set_engine(struct sandbox *sandbox, enum engine engine, struct error *err)
{
	AUTO_FREE char *line = xasprintf("%s\n", engine_names[engine]);
	if (engine != sandbox->engine && file_replace(sandbox->dir, "engine", line, strlen(line), true) < 0)
		return fail_errno(err, "cannot write %s/engine", sandbox->path);
	sandbox->engine = engine;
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
	       file_exists(sandbox->dir, "journal") || swap_is_unfinished(sandbox);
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

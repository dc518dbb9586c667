#include "state/sandbox.h"

#include <errno.h>
#include <limits.h>

#include "base/escape.h"
#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "base/words.h"
#include "state/checksummed.h"
#include "state/dir_identity.h"
#include "state/format.h"
#include "state/lock.h"
#include "state/redacted.h"
#include "state/restore_swap.h"
#include "state/running.h"

#define PROJECT "project"
#define MERGED "merged"
#define ENGINE "engine"
#define HIDDEN "hidden"

/* The link comes first: the script wrote nothing else, and a link is never cut short. */
char *sandbox_recorded_project(int dir)
{
	char *project = link_read(dir, MERGED);
	if (!project && (project = file_read_text(dir, PROJECT)) && *project != '/')
		replace_text(&project, NULL);
	return project;
}

/* A crash of the script leaves its mount point in place of the link. The two never disagree on the way. */
int sandbox_dir_set_project(int dir, const char *project)
{
	unlinkat(dir, MERGED, AT_REMOVEDIR);
	if (file_remove(dir, MERGED) < 0 && errno != EISDIR)
		return -1;
	if (file_replace(dir, PROJECT, project, strlen(project), true) < 0)
		return -1;
	return symlinkat(project, dir, MERGED) < 0 && errno != EEXIST ? -1 : 0;
}

/* The fix is a command, which gets the record's path appended. */
static int fail_damaged(const struct sandbox *sandbox, const char *name, const char *fix, struct error *err)
{
	AUTO_FREE char *path = path_join(sandbox->path, name);
	AUTO_FREE char *word = escape_shell(path);
	if (errno != EBADMSG && errno != ENOENT && errno != EFBIG)
		return fail_errno(err, "cannot read %s", path);
	(void)fail_as(err, EBADMSG, "%s is %s", path, file_exists(sandbox->dir, name) ? "damaged" : "missing");
	return fail_advice(err, "nothing else is lost, and this mends it: %s%s", fix, word);
}

int sandbox_read_hidden(int dir, struct strv *patterns)
{
	AUTO(buf) packed = { 0 };
	AUTO(strv) stored = { 0 };
	if (checksummed_read(dir, HIDDEN, &packed) < 0)
		return errno == ENOENT ? 0 : -1;
	strv_split(&stored, packed.data, packed.len, '\0');
	errno = EBADMSG;
	if (!packed.len || packed.data[packed.len - 1] || strv_has(&stored, ""))
		return -1;
	strv_merge(patterns, &stored);
	return 0;
}

/* Without the patterns the files would show, and what covers them would be applied as deletions. */
static int fail_hidden(const struct sandbox *sandbox, struct error *err)
{
	int code = errno;
	AUTO(strv) latest = { 0 };
	AUTO(buf) packed = { 0 };
	running_read_hidden(sandbox, &latest);
	strv_pack(&latest, '\0', &packed);
	AUTO_FREE char *words = words_quote(&latest);
	AUTO_FREE char *fix = xasprintf("printf '%%s\\0' %s >", words);
	AUTO_FREE char *path = path_join(sandbox->path, HIDDEN);
	AUTO_FREE char *word = escape_shell(path);
	bool is_known = checksummed_matches(sandbox->dir, HIDDEN, packed.data, packed.len);
	errno = code;
	if (is_known || code != EBADMSG)
		return fail_damaged(sandbox, HIDDEN, fix, err);
	(void)fail_as(err, EBADMSG, "%s is damaged, so it is not known what to hide", path);
	return fail_advice(err, "put in the patterns of --hide: rm -f %s.sum; printf '%%s\\0' PATTERN... >%s", word,
			   word);
}

static char *engine_line(enum engine engine)
{
	return xasprintf("%s\n", engine_names[engine]);
}

static int read_engine(struct sandbox *sandbox, struct error *err)
{
	AUTO(buf) text = { 0 };
	int result = checksummed_read(sandbox->dir, ENGINE, &text);
	int code = result < 0 ? errno : EBADMSG;
	AUTO_FREE char *name = buf_take(&text);
	int engine = result == 0 ? text_index(engine_names, text_trim(name)) : code == ENOENT ? ENGINE_FUSE : -1;
	if (engine >= 0) {
		sandbox->engine = (enum engine)engine;
		return 0;
	}
	for (enum engine known = ENGINE_FUSE; known <= ENGINE_KERNEL; known++) {
		AUTO_FREE char *line = engine_line(known);
		AUTO_FREE char *fix = xasprintf("echo %s >", engine_names[known]);
		bool is_known = checksummed_matches(sandbox->dir, ENGINE, line, strlen(line));
		errno = code;
		if (is_known)
			return fail_damaged(sandbox, ENGINE, fix, err);
	}
	(void)fail_as(err, EBADMSG, "%s/" ENGINE " is damaged", sandbox->path);
	return fail_advice(err, "it should hold fuse or kernel, and " ENGINE ".sum should be removed");
}

/* The format comes first, since a later one may have other records. */
int sandbox_read_records(struct sandbox *sandbox, struct error *err)
{
	strv_free(&sandbox->hidden);
	int format = format_read(sandbox->dir, sandbox->path, SANDBOX_FORMAT, err);
	if (format < 0)
		return -1;
	sandbox->format = format;
	if (sandbox_read_hidden(sandbox->dir, &sandbox->hidden) < 0)
		return fail_hidden(sandbox, err);
	return read_engine(sandbox, err);
}

/* is_recorded, below, is this answer if it is known, and else false. */
static bool records_project(int dir, const char *project)
{
	AUTO_FREE char *text = file_read_text(dir, PROJECT);
	return same_text(text, project);
}

/* The project that the sandbox belongs to instead, for the caller to free; or NULL. */
static char *other_owner(const struct sandbox *sandbox, bool is_recorded)
{
	AUTO_FREE char *owner = is_recorded ? NULL : sandbox_recorded_project(sandbox->dir);
	return same_text(owner, sandbox->project) ? NULL : take_ptr(&owner);
}

/* The inode is written after the format, and that after the project. */
static int check_complete(const struct sandbox *sandbox, bool is_recorded, struct error *err)
{
	if (!is_recorded && sandbox->format && !records_project(sandbox->dir, sandbox->project)) {
		AUTO_FREE char *word = escape_shell(sandbox->project);
		AUTO_FREE char *fix = xasprintf("printf %%s %s >", word);
		errno = EBADMSG;
		return fail_damaged(sandbox, PROJECT, fix, err);
	}
	if (sandbox->format || !file_exists(sandbox->dir, INODE) || file_exists(sandbox->dir, "format"))
		return 0;
	AUTO_FREE char *fix = xasprintf("echo %d >", SANDBOX_FORMAT);
	return fail_damaged(sandbox, "format", fix, err);
}

/*
 * Reads and checks the records, without the lock. whole is the sandbox that this is a part of, or itself. While a
 * restore swaps the records, they need not fit together.
 */
static int examine_records(struct sandbox *sandbox, const struct sandbox *whole, bool is_recorded,
			   struct error *err)
{
	if (sandbox_read_records(sandbox, err) < 0) {
		if (!sandbox->format || err->code != EBADMSG || !restore_swap_is_unfinished(whole))
			return -1;
		error_free(err);
	}
	return check_complete(sandbox, is_recorded, err);
}

/* Under the lock: completes the records of a new sandbox or an earlier format. -1 sets errno. */
static int raise_format(struct sandbox *sandbox)
{
	if (sandbox->format == SANDBOX_FORMAT)
		return 0;
	if (!sandbox->format && sandbox_has_layer(sandbox) && file_create(sandbox->dir, LEGACY_LAYER, "") < 0)
		return -1;
	if ((!sandbox->format && sandbox_dir_set_project(sandbox->dir, sandbox->project) < 0) ||
	    format_write(sandbox->dir, SANDBOX_FORMAT) < 0)
		return -1;
	sandbox->format = SANDBOX_FORMAT;
	checksummed_add_sum(sandbox->dir, ENGINE);
	checksummed_add_sum(sandbox->dir, HIDDEN);
	return 0;
}

int sandbox_set_hidden(struct sandbox *sandbox, const struct strv *patterns, struct error *err)
{
	AUTO(buf) packed = { 0 };
	strv_pack(patterns, '\0', &packed);
	if ((packed.len || sandbox->hidden.len) &&
	    checksummed_write(sandbox->dir, HIDDEN, packed.data, packed.len) < 0)
		return fail_errno(err, "cannot write %s/" HIDDEN, sandbox->path);
	strv_free(&sandbox->hidden);
	strv_split(&sandbox->hidden, packed.data, packed.len, '\0');
	return 0;
}

int sandbox_share_hidden(const struct sandbox *sandbox, int to)
{
	return sandbox->hidden.len ? checksummed_share(sandbox->dir, to, HIDDEN) : 0;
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
	AUTO_FREE char *line = engine_line(engine);
	if (engine != sandbox->engine && checksummed_write(sandbox->dir, ENGINE, line, strlen(line)) < 0)
		return fail_errno(err, "cannot write %s/engine", sandbox->path);
	sandbox->engine = engine;
	return 0;
}

bool sandbox_is_legacy(const struct sandbox *sandbox)
{
	return !sandbox->format || file_exists(sandbox->dir, LEGACY_LAYER);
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
		is_recorded = records_project(sandbox->dir, project);
		AUTO_FREE char *owner = other_owner(sandbox, is_recorded);
		if (owner)
			try_name(sandbox, state, hash, FULL_HASH);
	}
	if (sandbox->dir < 0)
		return errno == ENOENT ? 0 : fail_errno(err, "cannot open %s", sandbox->path);
	return examine_records(sandbox, sandbox, is_recorded, err);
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
	return examine_records(part, whole, false, err);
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
	AUTO_FREE char *owner = other_owner(sandbox, records_project(sandbox->dir, sandbox->project));
	if (owner)
		return fail(err, "%s has just been taken for %s; try again", sandbox->path, owner);
	/* A restore may have brought no layer. */
	if (!file_exists(sandbox->dir, "upper") && mkdirat(sandbox->dir, "upper", 0700) < 0)
		return fail_errno(err, "cannot create %s/upper", sandbox->path);
	if (raise_format(sandbox) < 0)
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
	       file_exists(sandbox->dir, "journal") || file_exists(sandbox->dir, LIVE "/copy") ||
	       restore_swap_is_unfinished(sandbox);
}

int sandbox_enter_copy(struct sandbox *sandbox, int dir, const char *path)
{
	if (dir < 0)
		return -1;
	struct sandbox *original = xcalloc(1, sizeof(*original));
	*original = *sandbox;
	sandbox->original = original;
	sandbox->path = xstrdup(path);
	sandbox->dir = dir;
	sandbox->locked = false;
	return 0;
}

/* The copy shares all but these with its original. */
void sandbox_leave_copy(struct sandbox *sandbox)
{
	AUTO_FREE struct sandbox *original = sandbox->original;
	if (!original)
		return;
	close_fd(&sandbox->dir);
	free(sandbox->path);
	strv_free(&sandbox->left_out);
	strv_free(&sandbox->unfinished);
	original->hidden = sandbox->hidden;
	*sandbox = *original;
}

bool sandbox_is_git_path(const struct sandbox *sandbox, const char *path)
{
	return !sandbox->name || redacted_is_in_git_directory(path);
}

void sandbox_free(struct sandbox *sandbox)
{
	sandbox_leave_copy(sandbox);
	sandbox_unlock(sandbox);
	close_fd(&sandbox->dir);
	strv_free(&sandbox->hidden);
	free(sandbox->project);
	free(sandbox->name);
	free(sandbox->label);
	free(sandbox->path);
}

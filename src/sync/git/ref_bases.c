#include "sync/git/ref_bases.h"

#include <errno.h>
#include <sys/file.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "state/state.h"
#include "sync/git/command.h"

#define BASES "ref-bases"

static int read_table(struct host_refs *host, int gitdir)
{
	AUTO(error) unreadable = { 0 };
	AUTO_FREE char *link = fd_path(gitdir);
	AUTO_FREE char *path = realpath(link, NULL);
	if (!path)
		return -1;
	AUTO(git) git = git_at(path, NULL);
	if (git_list(&git, ARGV("for-each-ref", "--format=%(refname) %(objectname)"), NULL, '\n', &host->packed,
		     &unreadable) < 0 ||
	    git_list(&git, STASH_LISTING, NULL, '\n', &host->stash, &unreadable) < 0) {
		errno = EBADMSG;
		return -1;
	}
	strv_sort(&host->packed);
	strv_extend(&host->all, &host->packed);
	return 0;
}

int host_refs_read(struct host_refs *host, int gitdir)
{
	if (refs_use_reftable(gitdir))
		return read_table(host, gitdir);
	/* In this order a ref that is being packed is found in one place or the other. */
	if (refs_read_loose(gitdir, &host->loose) < 0 || refs_read_packed(gitdir, &host->packed) < 0)
		return -1;
	refs_overlay(&host->loose, &host->packed, &host->all);
	return refs_read_log(gitdir, STASH_LOG, &host->stash);
}

static void add_as_copied(const struct strv *refs, struct strv *bases)
{
	vec_each(item, refs)
		strv_take(bases, xasprintf("%.*s ~%s", (int)strcspn(*item, " "), *item, refs_value_of(*item)));
}

void ref_bases_add_host_refs(const struct host_refs *host, struct strv *bases)
{
	add_as_copied(&host->loose, bases);
	add_as_copied(&host->packed, bases);
	vec_each(entry, &host->stash)
		strv_take(bases, xasprintf(STASH_REF " ~%.*s", (int)strcspn(*entry, " "), *entry));
	strv_sort_unique(bases);
}

void host_refs_free(struct host_refs *host)
{
	strv_free(&host->loose);
	strv_free(&host->packed);
	strv_free(&host->all);
	strv_free(&host->stash);
}

int ref_bases_load(struct strv *bases, int sandbox, const char *dir)
{
	AUTO_FREE char *name = state_hash(ARGV(dir));
	AUTO_FREE char *path = path_join(BASES, name);
	if (file_read_list(sandbox, path, bases) < 0)
		return errno == ENOENT ? 0 : -1;
	strv_sort(bases);
	return 0;
}

int ref_bases_save(const struct strv *bases, int sandbox, const char *dir)
{
	AUTO_FREE char *name = state_hash(ARGV(dir));
	AUTO_FD int all = dir_ensure(sandbox, BASES);
	return all < 0 ? -1 : file_replace_list(all, name, bases, false);
}

bool ref_bases_exist(int sandbox)
{
	return sandbox >= 0 && file_exists(sandbox, BASES);
}

void ref_bases_keep_only(int sandbox, const struct strv *dirs)
{
	AUTO(strv) names = { 0 };
	AUTO(strv) needed = { 0 };
	AUTO_FD int all = sandbox < 0 ? -1 : dir_open(sandbox, BASES);
	if (all < 0 || dir_list(all, &names) < 0)
		return;
	vec_each(dir, dirs)
		strv_take(&needed, state_hash(ARGV(*dir)));
	vec_each(name, &names)
		if (!strv_has(&needed, *name))
			file_remove(all, *name);
	unlinkat(sandbox, BASES, AT_REMOVEDIR);
}

#define each_base(item, bases, name)                     \
	for (char *const *item = refs_find(bases, name); \
	     item && *item && text_after(*item, name) && (*item)[strlen(name)] == ' '; item++)

bool ref_bases_have(const struct strv *bases, const char *name, const char *value)
{
	AUTO_FREE char *plain = xasprintf("%s %s", name, value);
	AUTO_FREE char *copied = xasprintf("%s ~%s", name, value);
	return strv_has_sorted(bases, plain) || strv_has_sorted(bases, copied);
}

/* If the item is for a value that the host replaced just before this time, returns its id; else NULL. */
static const char *recent_old_value(const char *item, time_t time)
{
	enum { STALE_SECONDS = 2 };
	char *id;
	const char *value = refs_value_of(item);
	return *value == '^' && time - STALE_SECONDS <= strtoll(value + 1, &id, 10) && *id ? id + 1 : NULL;
}

bool ref_bases_had_recently(const struct strv *bases, const char *name, const char *value, time_t time)
{
	each_base(item, bases, name) if (same_text(recent_old_value(*item, time), value)) return true;
	return false;
}

bool ref_bases_existed(const struct strv *bases, const char *name)
{
	each_base(item, bases, name) if (*refs_value_of(*item) != '^') return !ref_bases_have(bases, name,
											      BASE_NONE);
	return false;
}

int ref_bases_is_unchanged(const struct strv *bases, const char *name, const char *value)
{
	int unchanged = -1;
	each_base(item, bases, name) if (!strchr("~^", *refs_value_of(*item))) unchanged =
		unchanged && streq(refs_value_of(*item), value ? value : BASE_NONE);
	return unchanged;
}

void ref_bases_copy(const struct strv *bases, const char *name, struct strv *to)
{
	each_base(item, bases, name) strv_add(to, *item);
}

void ref_bases_watch_notify(struct ref_bases_watch *watch, const char *path, bool changed)
{
	if (changed ? text_ends_with(path, ".lock") : !streq(path_name(path), "refs"))
		return;
	for (const char *rest = path; rest; rest = strchr(rest, '/'), rest += rest != NULL) {
		if (!path_within(rest, "refs") &&
		    !text_is_one_of(rest, ARGV("packed-refs", STASH_LOG, "reftable/tables.list")))
			continue;
		AUTO_FREE char *dir = xstrndup(path, (size_t)(rest - path) - (rest > path));
		if (!strv_has(&watch->changed_dirs, dir))
			strv_add(&watch->changed_dirs, dir);
	}
}

/* During a run, both the watch and an action may update a file. */
static int lock_files(int sandbox)
{
	AUTO_FD int all = dir_ensure(sandbox, BASES);
	return all < 0 || TEMP_FAILURE_RETRY(flock(all, LOCK_EX)) < 0 ? -1 : take_fd(&all);
}

static bool is_among(const struct strv *paths, const char *dir, const char *name)
{
	AUTO_FREE char *path = path_join(dir, name);
	return strv_has_sorted(paths, path);
}

/* A value that the host had only between a sync and its undo must not pass for one that the sandbox has copied. */
static void mix_items(const struct strv *old, const struct strv *new, const char *dir, const struct strv *paths,
		      struct strv *bases)
{
	vec_each(item, old) {
		AUTO_FREE char *name = refs_name_of(*item);
		if (!is_among(paths, dir, name) || (strchr("~^", *refs_value_of(*item)) && !refs_find(new, name)))
			strv_add(bases, *item);
	}
	vec_each(item, new) {
		AUTO_FREE char *name = refs_name_of(*item);
		if (is_among(paths, dir, name) || strchr("~^", *refs_value_of(*item)))
			strv_add(bases, *item);
	}
}

int ref_bases_take_over(int from, int sandbox, const struct strv *paths)
{
	AUTO(ref_bases_watch) found = { 0 };
	AUTO(strv) sorted = { 0 };
	vec_each(path, paths)
		ref_bases_watch_notify(&found, *path, true);
	strv_extend(&sorted, paths);
	strv_sort(&sorted);

	AUTO_FD int lock = found.changed_dirs.len ? lock_files(sandbox) : -1;
	vec_each(dir, &found.changed_dirs) {
		AUTO(strv) old = { 0 };
		AUTO(strv) new = { 0 };
		AUTO(strv) bases = { 0 };
		if (lock < 0 || ref_bases_load(&old, sandbox, *dir) < 0 || ref_bases_load(&new, from, *dir) < 0)
			return -1;
		mix_items(&old, &new, *dir, &sorted, &bases);
		strv_sort_unique(&bases);
		if (ref_bases_save(&bases, sandbox, *dir) < 0)
			return -1;
	}
	return 0;
}

/* The layer's part of one git directory. */
struct layer_gitdir {
	enum engine engine;
	int dir;
	bool is_whole; /* the sandbox has or is writing its own packed refs, which cover every name */
};

static bool layer_has_ref(const struct layer_gitdir *layer, const char *name)
{
	return layer->dir >= 0 && (layer->is_whole || layer_covers(layer->engine, layer->dir, name) ||
				   (streq(name, STASH_REF) && layer_covers(layer->engine, layer->dir, STASH_LOG)));
}

/*
 * The host's new value replaces the base of a ref that the sandbox still sees, and is added to that of any other.
 */
static void update_bases(const struct strv *old, const struct host_refs *host, const struct layer_gitdir *layer,
			 struct strv *bases)
{
	AUTO(strv) present = { 0 };
	time_t now = time(NULL);
	ref_bases_add_host_refs(host, &present);
	vec_each(item, old) {
		AUTO_FREE char *name = refs_name_of(*item);
		const char *id = refs_value_of(*item) + (*refs_value_of(*item) == '~');
		if (layer_has_ref(layer, name) || recent_old_value(*item, now))
			strv_add(bases, *item);
		else if (git_is_id(id) && !ref_bases_have(&present, name, id))
			strv_take(bases, xasprintf("%s ^%lld:%s", name, (long long)now, id));
	}
	vec_each(item, &host->all) {
		AUTO_FREE char *name = refs_name_of(*item);
		if (ref_bases_is_unchanged(old, name, NULL) >= 0 || !layer_has_ref(layer, name))
			strv_add(bases, *item);
	}
	ref_bases_add_host_refs(host, bases);
}

static void record(const struct ref_bases_watch *watch, const char *dir)
{
	AUTO(host_refs) host = { 0 };
	AUTO(strv) old = { 0 };
	AUTO(strv) bases = { 0 };
	AUTO_FD int gitdir = dir_walk(watch->root, dir, false);
	if (gitdir < 0 || !file_exists(gitdir, "HEAD") || !file_exists(gitdir, "objects"))
		return;
	AUTO_FD int sandbox = dir_open(AT_FDCWD, watch->dir);
	AUTO_FD int lock = lock_files(sandbox);
	if (lock < 0 || host_refs_read(&host, gitdir) < 0 || ref_bases_load(&old, sandbox, dir) < 0)
		return;

	AUTO_FREE char *path = path_join("upper", dir);
	AUTO_FD int ours = dir_walk(sandbox, path, false);
	struct layer_gitdir layer = { watch->engine, ours,
				      ours >= 0 && (file_exists(ours, "packed-refs.lock") ||
						    file_exists(ours, "packed-refs") || refs_use_reftable(ours)) };
	update_bases(&old, &host, &layer, &bases);
	ref_bases_save(&bases, sandbox, dir);
}

void ref_bases_watch_flush(struct ref_bases_watch *watch)
{
	vec_each(dir, &watch->changed_dirs)
		record(watch, *dir);
	strv_free(&watch->changed_dirs);
}

void ref_bases_record_early(const char *root, const char *dir, enum engine engine)
{
	/* With more refs than this, git inside is slower than the watch, and the caller must not wait. */
	enum { PACKED_LIMIT = 256 << 10 };
	struct stat packed;
	AUTO_FD int top = dir_open(AT_FDCWD, root);
	const char *gitdir = top >= 0 && file_exists(top, ".git") ? ".git" : "";
	AUTO_FREE char *path = path_join(gitdir, "packed-refs");
	AUTO_FREE char *table = path_join(gitdir, "reftable");
	if (!file_exists(top, table) && file_status(top, path, &packed) == 0 && packed.st_size < PACKED_LIMIT)
		record(&(struct ref_bases_watch){ top, dir, engine }, gitdir);
}

void ref_bases_watch_free(struct ref_bases_watch *watch)
{
	strv_free(&watch->changed_dirs);
}

#include "sync/git/jailed_git.h"

#include <errno.h>

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/process.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "plan/environment.h"
#include "sync/git/alternates.h"

struct copying {
	const struct repository *repository;
	struct cursor copy;
	struct cursor upper;
};

static void copying_free(struct copying *self)
{
	cursor_free(&self->copy);
	cursor_free(&self->upper);
}

/* An entry that has vanished is no failure, since a running sandbox or the host may remove it at any time. */
static int unless_vanished(void)
{
	return errno == ENOENT || errno == ENOTDIR || errno == ELOOP || errno == ESTALE ? 0 : -1;
}

static int copy_file(struct copying *self, int dir, const char *path)
{
	AUTO_FD int from = dir < 0 ? -1 : file_open_regular(dir, path_name(path));
	if (from < 0)
		return unless_vanished();
	int parent = cursor_parent(&self->copy, path_below(path, self->repository->dir), true);
	AUTO_FD int to =
		parent < 0 ? -1 : openat(parent, path_name(path), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	return to < 0 ? -1 : file_copy_data(from, to);
}

static int copy_unchanged(struct copying *self, int parent, const char *path, int depth)
{
	const struct change *change = changes_find(&self->repository->layer->changes, path);
	AUTO_FD int dir = dir_open(parent, path_name(path));
	if (dir < 0)
		return change ? 0 : copy_file(self, parent, path);

	AUTO(strv) names = { 0 };
	if (depth < TREE_DEPTH_LIMIT && dir_list(dir, &names) < 0)
		return -1;
	vec_each(name, &names) {
		AUTO_FREE char *below = path_join(path, *name);
		if (copy_unchanged(self, dir, below, depth + 1) < 0)
			return -1;
	}
	return 0;
}

/* Copies a file or a tree as the sandbox has it. */
static int copy_as_in_sandbox(struct copying *self, const char *dir, const char *name)
{
	const struct pending *layer = self->repository->layer;
	AUTO_FREE char *path = path_join(dir, name);
	AUTO(cursor) host = CURSOR(layer->workspace.project);
	if (cursor_parent(&host, path, false) >= 0 && copy_unchanged(self, host.dir, path, 0) < 0)
		return -1;
	vec_each(change, &layer->changes)
		if (S_ISREG(change->ours.mode) && path_within(change->path, path) &&
		    copy_file(self, cursor_parent(&self->upper, change->path, false), change->path) < 0)
			return -1;
	return 0;
}

static int copy_shared_indexes(struct copying *self, int root, const char *dir)
{
	AUTO(strv) names = { 0 };
	AUTO_FD int from = dir_walk(root, dir, false);
	if (from < 0 || dir_list(from, &names) < 0)
		return unless_vanished();
	vec_each(name, &names) {
		AUTO_FREE char *path = path_join(dir, *name);
		if (text_after(*name, "sharedindex.") && copy_file(self, from, path) < 0)
			return -1;
	}
	return 0;
}

static int write_text(struct copying *self, const char *dir, const char *name, const char *text)
{
	AUTO_FREE char *path = path_join(dir, name);
	int parent = cursor_parent(&self->copy, path, true);
	return parent < 0 ? -1 : file_replace(parent, path_name(path), text, strlen(text), false);
}

static int copy_checkout(struct copying *self, const struct checkout *checkout)
{
	const struct workspace *workspace = &self->repository->layer->workspace;
	const char *dir = path_below(checkout->dir, self->repository->dir);
	if (*dir && (write_text(self, dir, "commondir", "../..\n") < 0 ||
		     copy_as_in_sandbox(self, checkout->dir, "HEAD") < 0 ||
		     copy_as_in_sandbox(self, checkout->dir, "reftable") < 0))
		return -1;
	if (repository_change(self->repository, checkout->dir, "logs/HEAD") &&
	    copy_as_in_sandbox(self, checkout->dir, "logs/HEAD") < 0)
		return -1;
	if (!repository_change(self->repository, checkout->dir, "index"))
		return 0;
	if (copy_as_in_sandbox(self, checkout->dir, "index") < 0 ||
	    copy_shared_indexes(self, workspace->project, checkout->dir) < 0)
		return -1;
	return copy_shared_indexes(self, workspace->upper, checkout->dir);
}

static int link_object_directory(int objects, int target, const char *name)
{
	bool packs = streq(name, "pack");
	AUTO(strv) names = { 0 };
	AUTO_FD int from = packs || strlen(name) == 2 ? dir_open(objects, name) : -1;
	if (from < 0 || dir_list(from, &names) < 0)
		return 0;
	AUTO_FD int to = dir_ensure(target, name);
	vec_each(file, &names) {
		struct stat status;
		bool wanted = !packs || text_ends_with(*file, ".pack") || text_ends_with(*file, ".idx");
		if (!wanted || file_status(from, *file, &status) < 0 || !S_ISREG(status.st_mode))
			continue;
		if (to < 0 || (linkat(from, *file, to, *file, 0) < 0 && errno != ENOENT))
			return -1;
	}
	return 0;
}

/* This runs after the refs are copied, so that each of them finds its objects even during a run. */
static int link_objects(const struct repository *repository, int copy)
{
	AUTO(strv) names = { 0 };
	AUTO_FREE char *path = path_join(repository->dir, "objects");
	AUTO_FD int objects = dir_walk(repository->layer->workspace.upper, path, false);
	if (objects < 0)
		return unless_vanished();
	AUTO_FD int target = dir_ensure(copy, "objects");
	if (target < 0 || dir_list(objects, &names) < 0)
		return -1;
	vec_each(name, &names)
		if (link_object_directory(objects, target, *name) < 0)
			return -1;
	return 0;
}

static int write_settings(struct copying *self, const struct strv *readable)
{
	static const char *const formats[] = { "objectformat", "refstorage" };
	AUTO(gitconfig) host = { 0 };
	AUTO(buf) text = { 0 };
	AUTO_FREE char *path = path_join(self->repository->git.dir, "config");
	gitconfig_load(&host, path, "/");
	buf_puts(
		&text,
		"[core]\nrepositoryformatversion = 1\ncommitGraph = false\n[pack]\nuseBitmaps = false\n[extensions]\n");
	for (size_t i = 0; i < ARRAY_LEN(formats); i++) {
		AUTO_FREE char *key = xasprintf("extensions.%s", formats[i]);
		if (gitconfig_value(&host, key))
			buf_printf(&text, "%s = %s\n", formats[i], gitconfig_value(&host, key));
	}

	AUTO(buf) alternates = { 0 };
	vec_each(dir, readable) {
		AUTO_FREE char *quoted = git_quote(*dir);
		buf_printf(&alternates, "%s\n", quoted);
	}
	return write_text(self, "", "config", text.data) < 0
		       ? -1
		       : write_text(self, "objects/info", "alternates", buf_text(&alternates));
}

static int write_refs(struct copying *self)
{
	const struct changed_refs *refs = &self->repository->refs;
	AUTO(strv) merged = { 0 };
	AUTO(buf) packed = { 0 };
	AUTO(buf) stash = { 0 };
	if (refs->uses_reftable)
		return copy_as_in_sandbox(self, self->repository->dir, "reftable");
	changed_refs_merge(refs, &merged);
	vec_each(item, &merged) {
		AUTO_FREE char *name = refs_name_of(*item);
		AUTO_FREE char *text = refs_format_loose(refs_value_of(*item));
		if (!git_is_id(refs_value_of(*item)) && write_text(self, "", name, text) < 0)
			return -1;
	}
	refs_format_packed(&merged, &packed);
	refs_format_log(&refs->stash, NULL, &stash);
	return write_text(self, "", "packed-refs", packed.data) < 0
		       ? -1
		       : write_text(self, "", STASH_LOG, buf_text(&stash));
}

static int copy_state(struct copying *self, int copy)
{
	const struct repository *repository = self->repository;
	if (mkdirat(copy, "refs", 0700) < 0 || copy_as_in_sandbox(self, repository->dir, "HEAD") < 0 ||
	    write_refs(self) < 0)
		return -1;
	vec_each(checkout, &repository->checkouts)
		if (copy_checkout(self, checkout) < 0)
			return -1;

	/* The host's file is used: commits that the sandbox fetched to deepen the history are not its work. */
	AUTO_FREE char *shallow = path_join(repository->dir, "shallow");
	const struct workspace *workspace = &repository->layer->workspace;
	AUTO_FD int dir =
		dir_walk(repository->is_new ? workspace->upper : workspace->project, repository->dir, false);
	return copy_file(self, dir, shallow) < 0 ? -1 : link_objects(repository, copy);
}

/* readable gets the host's object directories, which the copy needs. */
static int copy_repository(const struct repository *repository, int copy, struct strv *readable, struct error *err)
{
	AUTO(copying) self = { repository, CURSOR(copy), CURSOR(repository->layer->workspace.upper) };
	AUTO_FREE char *objects = path_join(repository->git.dir, "objects");
	alternates_list(objects, readable);
	if (write_settings(&self, readable) < 0 || copy_state(&self, copy) < 0)
		return fail_errno(err, "cannot copy git's state in %s", repository->layer->sandbox.path);
	return 0;
}

#define JAIL_SCRATCH "/scratch"

enum { LISTING_LIMIT = 256 << 20 };

static int open_jail(struct jail *jail, const struct user *user, const char *scratch, const struct strv *readable,
		     struct error *err)
{
	if (jail_plan(jail, user, "git", NETWORK_NONE, err) < 0)
		return -1;
	struct origin origin = { RANK_BUILT_IN, "git" };
	plan_add(&jail->plan, STEP_RW, JAIL_SCRATCH, scratch, origin)->mode = S_IFDIR;
	vec_each(path, readable)
		plan_add(&jail->plan, STEP_RO, *path, *path, origin)->mode = S_IFDIR;

	static const char *const switches[] = { "GIT_CONFIG_NOSYSTEM", "GIT_NO_REPLACE_OBJECTS",
						"GIT_NO_LAZY_FETCH" };
	for (size_t i = 0; i < ARRAY_LEN(switches); i++)
		plan_set_variable(&jail->plan, switches[i], "1", origin.label);
	return jail_start(jail, err);
}

int jailed_git_open_copy(struct jail *jail, const struct repository *repository, const struct user *user,
			 struct error *err)
{
	AUTO(strv) readable = { 0 };
	AUTO_FREE char *path = path_join(repository->scratch, "copy");
	AUTO_FD int copy = mkdir(path, 0700) < 0 ? -1 : dir_open(AT_FDCWD, path);
	if (copy < 0)
		return fail_errno(err, "cannot write in %s", repository->scratch);
	return copy_repository(repository, copy, &readable, err) < 0 ? -1
								     : open_jail(jail, user, path, &readable, err);
}

int jailed_git_run(struct jail *jail, const char *git_dir, const char *const *args, const struct buf *input,
		   int output, struct error *err)
{
	AUTO_FREE char *inside = path_join(JAIL_SCRATCH, git_dir);
	AUTO(strv) words = { 0 };
	strv_add_all(&words, ARGV("--git-dir", inside, "--work-tree", "/tmp"));
	strv_add_all(&words, args);

	AUTO_FD int source = input ? memory_file(input->data, input->len) : -1;
	AUTO_FD int errors = memory_file("", 0);
	if ((input && source < 0) || errors < 0)
		return fail_errno(err, "cannot prepare to run git");
	int code = jail_spawn(jail, (const char *const *)words.items, (int[]){ source, output, errors }, err) < 0
			   ? -1
			   : jail_wait(jail, err);
	if (code <= 0)
		return code;

	enum { MESSAGE_LIMIT = 400 };
	AUTO(capture) capture = { 0 };
	if (lseek(errors, 0, SEEK_SET) == 0)
		read_all(errors, SMALL_FILE_LIMIT, &capture.errors);
	return fail(err, "git %s failed: %.*s", args[0], MESSAGE_LIMIT, capture_complaint(&capture));
}

int jailed_git_list(struct jail *jail, const char *git_dir, const char *const *args, char separator,
		    struct strv *fields, struct error *err)
{
	AUTO(buf) text = { 0 };
	AUTO_FD int output = memory_file("", 0);
	if (output >= 0 && jailed_git_run(jail, git_dir, args, NULL, output, err) < 0)
		return -1;
	if (output < 0 || lseek(output, 0, SEEK_SET) < 0 || read_all(output, LISTING_LIMIT, &text) < 0)
		return fail_errno(err, "cannot read the output of git %s", args[0]);
	strv_split(fields, text.data, text.len, separator);
	return 0;
}

char *jailed_git_ask(struct jail *jail, const char *git_dir, const char *const *args, bool (*valid)(const char *))
{
	AUTO(strv) lines = { 0 };
	AUTO(error) failure = { 0 };
	bool answered = jailed_git_list(jail, git_dir, args, '\n', &lines, &failure) == 0 && lines.len;
	return answered && (!valid || valid(lines.items[0])) ? xstrdup(lines.items[0]) : NULL;
}

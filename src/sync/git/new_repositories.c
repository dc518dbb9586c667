#include "sync/git/new_repositories.h"

#include "base/sys/file.h"
#include "base/text.h"
#include "sync/files/content.h"
#include "sync/git/blobs.h"
#include "sync/git/inspect.h"
#include "sync/git/jailed_git.h"
#include "sync/git/objects.h"
#include "sync/held/commits.h"

/* Stands in for the host's repository. It gets the cloned commits on which the sandbox's own are made. */
#define STAND_IN "stand-in"
#define CLONED_PACK "cloned.pack"

struct reading {
	struct repository *repository;
	int scratch;
	struct jail jail;
	struct strv own;    /* the commits that were not cloned or fetched, sorted */
	struct strv cloned; /* their other parents */
};

static void reading_free(struct reading *self)
{
	close_fd(&self->scratch);
	jail_free(&self->jail);
	strv_free(&self->own);
	strv_free(&self->cloned);
}

/* A remote-tracking branch that the sandbox pushed to stands for others' commits only as it was before that. */
static void add_pushed(const struct repository *repository, struct strv *args)
{
	AUTO(cursor) upper = CURSOR(repository->layer->workspace.upper);
	AUTO_FREE char *logs = path_join(repository->dir, "logs/refs/remotes");
	const struct changes *changes = &repository->layer->changes;
	const struct change *top = changes_find(changes, logs);
	const struct change *end = top ? changes_skip_below(changes, top) : NULL;
	for (const struct change *log = top; log != end; log++) {
		AUTO(buf) text = { 0 };
		if (!S_ISREG(log->ours.mode) || content_load(content_entry(&upper, log->path, S_IFREG), &text) < 0)
			continue;
		const char *push = strstr(buf_text(&text), "\tupdate by push");
		if (!push)
			continue;
		const char *newline = memrchr(text.data, '\n', (size_t)(push - text.data));
		struct object_id before = object_id_at(newline ? newline + 1 : text.data);
		strv_take(args, xasprintf("--exclude=%s", path_below(log->path, logs)));
		if (git_is_id(before.hex))
			strv_add(args, before.hex);
	}
}

static int list_commits(struct reading *self, struct error *err)
{
	AUTO(strv) args = { 0 };
	AUTO(strv) lines = { 0 };
	strv_add_all(&args, ARGV("rev-list", "--ignore-missing", "--boundary", "--all", "--reflog", "--not"));
	add_pushed(self->repository, &args);
	strv_add_all(&args, ARGV("--exclude=*/HEAD", "--remotes"));
	if (jailed_git_list(&self->jail, "", (const char *const *)args.items, '\n', &lines, err) < 0)
		return -1;
	vec_each(line, &lines)
		if (git_is_id(*line + (**line == '-')))
			strv_add(**line == '-' ? &self->cloned : &self->own, *line + (**line == '-'));
	strv_sort(&self->own);
	return 0;
}

/* The refs only serve to say where a commit is. */
static int list_refs(struct reading *self, struct error *err)
{
	AUTO(strv) refs = { 0 };
	if (jailed_git_list(
		    &self->jail, "",
		    ARGV("for-each-ref",
			 "--format=%(refname) %(if)%(*objectname)%(then)%(*objectname)%(else)%(objectname)%(end)"),
		    '\n', &refs, err) < 0)
		return -1;
	strv_sort(&refs);
	vec_each(item, &refs)
		if (strv_has_sorted(&self->own, refs_value_of(*item)) && !text_after(*item, STASH_REF " "))
			vec_push(&self->repository->updates,
				 (struct ref_update){ .ref = refs_name_of(*item),
						      .new = xstrdup(refs_value_of(*item)) });
	return 0;
}

/* Leaves the checkout without a tree if nothing is staged. */
static void read_checkout(struct reading *self, struct checkout *checkout)
{
	struct jail *jail = &self->jail;
	AUTO_FREE char *committed = jailed_git_ask(jail, "", ARGV("rev-parse", "HEAD^{tree}"), git_is_id);
	checkout->ours.branch = jailed_git_ask(jail, "", ARGV("symbolic-ref", "HEAD"), refs_is_valid_name);
	checkout->ours.id = jailed_git_ask(jail, "", ARGV("rev-parse", "HEAD^{commit}"), git_is_id);
	checkout->tree = jailed_git_ask(jail, "", ARGV("write-tree", "--missing-ok"), git_is_id);
	checkout->moves = true;
	if (same_text(checkout->tree, committed))
		replace_text(&checkout->tree, NULL);
	if (checkout->ours.id && !strv_has_sorted(&self->own, checkout->ours.id))
		strv_add(&self->cloned, checkout->ours.id);
}

static int pack(struct reading *self, const char *name, const struct buf *wanted, struct error *err)
{
	AUTO(cursor) cursor = CURSOR(self->scratch);
	AUTO_FD int file = cursor_parent(&cursor, name, true) < 0
				   ? -1
				   : openat(self->scratch, name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	if (file < 0)
		return fail_errno(err, "cannot write in %s", self->repository->scratch);
	return jailed_git_run(&self->jail, "", ARGV("pack-objects", "--quiet", "--revs", "--stdout", "--window=0"),
			      wanted, file, err);
}

/* Returns 0 for a clone in which the sandbox has committed and staged nothing, else 1. */
static int read_in_jail(struct reading *self, const struct user *user, struct error *err)
{
	struct checkout *checkout = self->repository->checkouts.items;
	if (jailed_git_open_copy(&self->jail, self->repository, user, err) < 0 || list_commits(self, err) < 0)
		return -1;
	read_checkout(self, checkout);
	if (!self->own.len && !checkout->tree)
		return 0;

	AUTO(buf) cloned = { 0 };
	AUTO(buf) own = { 0 };
	strv_pack(&self->own, '\n', &own);
	if (checkout->tree)
		buf_printf(&own, "%s\n", checkout->tree);
	vec_each(id, &self->cloned) {
		buf_printf(&cloned, "--shallow %s\n%s\n", *id, *id);
		buf_printf(&own, "^%s\n^%s^{tree}\n", *id, *id);
	}
	return list_refs(self, err) < 0 || (cloned.len && pack(self, CLONED_PACK, &cloned, err) < 0) ||
			       pack(self, NEW_PACK, &own, err) < 0
		       ? -1
		       : 1;
}

static int fill_stand_in(const struct reading *self, struct error *err)
{
	AUTO(buf) shallow = { 0 };
	AUTO(buf) refs = { 0 };
	const struct git *git = &self->repository->git;
	strv_pack(&self->cloned, '\n', &shallow);
	vec_each(id, &self->cloned)
		buf_printf(&refs, "update refs/remotes/cloned/%s %s\n", *id, *id);
	AUTO_FD int dir = dir_open(self->scratch, STAND_IN);
	AUTO_FD int cloned = file_open_regular(self->scratch, CLONED_PACK);
	if (dir < 0 || cloned < 0 || file_replace(dir, "shallow", buf_text(&shallow), shallow.len, false) < 0)
		return fail_errno(err, "cannot write in %s", self->repository->scratch);
	return git_run_from(git, ARGV("index-pack", "--strict", "--stdin"), cloned, err) < 0
		       ? -1
		       : git_run(git, ARGV("update-ref", "--stdin"), &refs, NULL, err);
}

/* Sets *reason if a commit of the sandbox's own, or the index, has a held change. */
static int check_held(struct project *project, const struct reading *self, char **reason, struct error *err)
{
	const struct repository *repository = self->repository;
	const struct checkout *checkout = repository->checkouts.items;
	AUTO(buf) commits = { 0 };
	AUTO(index_diff) staged = { 0 };
	AUTO_FREE char *why = NULL;
	strv_pack(&self->own, '\n', &commits);
	if (held_commits_check(project, repository, &commits, reason, err) < 0 ||
	    (checkout->tree &&
	     index_diff_commits(&repository->git, checkout->ours.id, checkout->tree, &staged, err) < 0))
		return -1;
	const struct index_diff_entry *held = held_commits_find(project, repository, &staged, &why);
	if (held)
		set_reason_once(reason, "its index has %s, which is held: %s", held->path, why);
	return 0;
}

static int read_repository(struct project *project, struct repository *repository, bool is_sha256, char **held,
			   struct error *err)
{
	AUTO(reading) self = { repository, git_inspect_make_scratch(repository, err), JAIL_INIT };
	if (self.scratch < 0)
		return -1;
	repository->git.dir = path_join(repository->scratch, STAND_IN);
	if (mkdirat(self.scratch, STAND_IN, 0700) < 0)
		return fail_errno(err, "cannot write in %s", repository->scratch);
	if (git_run(&repository->git,
		    ARGV("init", "--quiet", "--bare",
			 "--template=", is_sha256 ? "--object-format=sha256" : "--object-format=sha1"),
		    NULL, NULL, err) < 0 ||
	    changed_refs_read(repository, err) < 0)
		return -1;
	int has_work = read_in_jail(&self, project->user, err);
	if (has_work <= 0)
		return has_work;

	/* Once the jail has ended, the packs can no longer change. */
	jail_free(&self.jail);
	self.jail = (struct jail)JAIL_INIT;
	strv_sort_unique(&self.cloned);
	struct checkout *checkout = repository->checkouts.items;
	if ((self.cloned.len && fill_stand_in(&self, err) < 0) || objects_check(repository, err) < 0)
		return -1;
	objects_use_checked(repository);
	if (index_diff_commits(&repository->git, NULL, checkout->ours.id, &checkout->committed, err) < 0)
		return -1;
	return check_held(project, &self, held, err) < 0 ? -1 : 1;
}

static void hold(struct changes *changes, const char *dir, const char *reason)
{
	const char *note = changes_note(changes, "%s", reason);
	vec_each(change, changes)
		if (path_within(change->path, dir) && !change->held)
			change->held = note;
}

/* Linking the objects into the jail's copy moves their ctimes, by which a review would take them for rewritten. */
static void refresh_objects(struct pending *layer, const char *objects)
{
	AUTO(cursor) upper = CURSOR(layer->workspace.upper);
	struct change *change = changes_find(&layer->changes, objects);
	for (const struct change *end = changes_skip_below(&layer->changes, change); change < end; change++) {
		struct stat status;
		if (file_status(cursor_parent(&upper, change->path, false), path_name(change->path), &status) < 0)
			continue;
		struct stat_data now = stat_data_of(&status);
		if (stat_data_matches(&change->ours, &now))
			change->ours.ctime = now.ctime;
	}
}

/* Its config is read only as text, for the work tree and the kind of hash. */
static void add_repository(struct project *project, struct pending *layer, const char *dir,
			   struct repositories *found)
{
	AUTO(buf) text = { 0 };
	AUTO(gitconfig) config = { 0 };
	AUTO(cursor) upper = CURSOR(layer->workspace.upper);
	AUTO_FREE char *path = path_join(dir, "config");
	if (content_load(content_entry(&upper, path, S_IFREG), &text) == 0)
		gitconfig_parse(&config, &text);
	const char *named = gitconfig_value(&config, "core.worktree");
	AUTO_FREE char *real = path_join(layer->sandbox.project, dir);
	AUTO_FREE char *top = path_absolute(real, named ? named : "..");

	vec_push(found, (struct repository){ .layer = layer, .dir = xstrdup(dir), .is_new = true });
	struct repository *repository = vec_last(found);
	vec_push(&repository->checkouts, (struct checkout){ .dir = xstrdup(dir), .git = git_at(real, top) });
	AUTO(error) problem = { 0 };
	AUTO_FREE char *held = NULL;
	bool is_sha256 = same_text(gitconfig_value(&config, "extensions.objectformat"), "sha256");
	int has_work = read_repository(project, repository, is_sha256, &held, &problem);
	if (held || has_work < 0)
		hold(&layer->changes, dir, held ? held : "its commits cannot be read");
	if (has_work < 0)
		repository->problem = xasprintf("%s cannot be read: %s", real, problem.text);
	if (!has_work)
		repository_free(&found->items[--found->len]);
}

void new_repositories_find(struct project *project)
{
	/* Under --sync-risky no commit counts as held, but a file does, and these are synced as files. */
	const struct policy *asked = project->policy;
	struct policy strict = *asked;
	strict.sync_risky = false;
	project->policy = &strict;
	project_each_layer(layer, project)
		vec_each(change, &layer->changes) {
			if (!change_is_shown(change) || change->host.mode ||
			    !streq(path_name(change->path), "HEAD"))
				continue;
			AUTO_FREE char *dir = path_parent(change->path);
			AUTO_FREE char *shown = path_join(project_layer_prefix(project, layer), dir);
			AUTO_FREE char *objects = path_join(dir, "objects");
			if ((streq(path_name(shown), ".git") || strstr(shown, ".git/modules/")) &&
			    changes_find(&layer->changes, objects)) {
				add_repository(project, layer, dir, &project->new_repositories);
				refresh_objects(layer, objects);
			}
		}
	project->policy = asked;
}

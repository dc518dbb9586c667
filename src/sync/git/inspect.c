#include "sync/git/inspect.h"

#include <errno.h>
#include <signal.h>

#include "base/path.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "sync/git/intent_to_add.h"
#include "sync/git/jailed_git.h"
#include "sync/git/objects.h"
#include "sync/git/reflog.h"

#define SCRATCH "scratch"
#define REF_FORMAT "--format=%(if)%(symref)%(then)%(else)%(refname) %(objectname) "

/* What is packed besides the sandbox's own work, and how. */
enum scope {
	WITH_REMOTES = 1,
	WITH_LOGS = 2,
	WITH_GAPS = 4, /* in a partial clone: objects may be missing */
};

struct inspection {
	struct repository *repository;
	unsigned scope;
	struct jail jail;
	struct buf wanted; /* revisions to pack */
};

static void inspection_free(struct inspection *self)
{
	jail_free(&self->jail);
	buf_free(&self->wanted);
}

/* Adds the object whose id the text begins with to those that are packed. */
static void want(struct inspection *self, const char *text)
{
	buf_printf(&self->wanted, "%.*s\n", (int)strcspn(text, " "), text);
}

static int add_update(struct inspection *self, const char *ref, const char *old, const char *new, struct error *err)
{
	if (!refs_is_valid_name(ref) || (new && !git_is_id(new)))
		return fail(err, "its refs are garbled");
	vec_push(&self->repository->updates, (struct ref_update){ .ref = xstrdup(ref),
								  .old = old ? xstrdup(old) : NULL,
								  .new = new ? xstrdup(new) : NULL });
	if (new)
		want(self, new);
	return 0;
}

/* A line of REF_FORMAT, cut into its words. */
struct listed {
	const char *name;
	const char *id;
	bool in_use;
};

static struct listed next_listed(const struct strv *lines, size_t *at)
{
	while (*at < lines->len) {
		char *rest = lines->items[(*at)++];
		struct listed ref = { .name = strsep(&rest, " ") };
		ref.id = strsep(&rest, " ");
		ref.in_use = rest && *rest;
		if (ref.id && !streq(ref.name, "refs/stash"))
			return ref;
	}
	return (struct listed){ 0 };
}

/* A difference alone does not show that the sandbox changed a ref, since the host may have moved it just now. */
static bool is_own(const struct repository *repository, const char *name, const char *value)
{
	const struct changed_refs *refs = &repository->refs;
	return refs->uses_reftable ? !value || !ref_bases_have(&refs->bases, name, value)
				   : refs_find(&refs->own, name) != NULL;
}

static int compare_refs(struct inspection *self, const struct strv *host_lines, const struct strv *our_lines,
			struct error *err)
{
	size_t i = 0;
	size_t j = 0;
	for (struct listed host = next_listed(host_lines, &i), ours = next_listed(our_lines, &j);
	     host.name || ours.name;) {
		int order = !ours.name ? -1 : !host.name ? 1 : strcmp(host.name, ours.name);
		const char *old = order <= 0 ? host.id : NULL;
		const char *new = order >= 0 ? ours.id : NULL;
		if (!same_text(old, new) && !(self->scope & WITH_REMOTES) &&
		    text_after(old ? host.name : ours.name, "refs/remotes/")) {
			self->repository->unfetched += new != NULL;
		} else if (!same_text(old, new) && is_own(self->repository, old ? host.name : ours.name, new)) {
			if (add_update(self, old ? host.name : ours.name, old, new, err) < 0)
				return -1;
			vec_last(&self->repository->updates)->in_use = old && host.in_use;
		}
		if (old) {
			buf_printf(&self->wanted, "^%s\n", old);
			strv_add(&self->repository->host_refs, host.name);
			host = next_listed(host_lines, &i);
		}
		if (new)
			ours = next_listed(our_lines, &j);
	}
	return 0;
}

static int read_refs(struct inspection *self, struct error *err)
{
	AUTO(strv) host = { 0 };
	AUTO(strv) ours = { 0 };
	if (git_list(&self->repository->git,
		     ARGV("for-each-ref", REF_FORMAT "%(if)%(worktreepath)%(then)used%(end)%(end)"), NULL, '\n',
		     &host, err) < 0 ||
	    jailed_git_list(&self->jail, "", ARGV("for-each-ref", REF_FORMAT "%(end)"), '\n', &ours, err) < 0)
		return -1;
	strv_sort(&host);
	strv_sort(&ours);
	return compare_refs(self, &host, &ours, err);
}

static int read_stashes(struct inspection *self, struct error *err)
{
	const char *const *list = STASH_LISTING;
	AUTO(strv) host = { 0 };
	AUTO(strv) ours = { 0 };
	if (jailed_git_list(&self->jail, "", list, '\n', &ours, err) < 0 ||
	    (ours.len && git_list(&self->repository->git, list, NULL, '\n', &host, err) < 0))
		return -1;
	vec_each(line, &host)
		(*line)[strcspn(*line, " ")] = '\0';

	const char *below = host.len ? host.items[0] : NULL;
	strv_sort(&host);
	vec_each_reverse(line, &ours) {
		char *message = *line;
		const char *id = strsep(&message, " ");
		if (strv_has_sorted(&host, id) || ref_bases_have(&self->repository->refs.bases, STASH_REF, id))
			continue;
		if (add_update(self, "refs/stash", below, id, err) < 0)
			return -1;
		vec_push(&vec_last(&self->repository->updates)->commits,
			 (struct commit){ xstrdup(id), xstrdup(message && *message ? message : "stash") });
		below = id;
	}
	return 0;
}

static int read_log(struct inspection *self, const char *dir, struct checkout *checkout, struct error *err)
{
	AUTO(strv) entries = { 0 };
	AUTO(error) unreadable = { 0 };
	/* Git shows no log of a HEAD whose branch is gone. */
	AUTO_FREE char *log = path_join(checkout->dir, "logs/HEAD");
	AUTO_FREE char *last =
		checkout->ours.id ? NULL : refs_last_logged(self->repository->layer->workspace.upper, log);
	if (last)
		free(jailed_git_ask(&self->jail, dir, ARGV("update-ref", "--no-deref", "HEAD", last), NULL));
	jailed_git_list(&self->jail, dir, REFLOG_LISTING("-10000"), '\n', &entries, &unreadable);
	if (reflog_compare(checkout, &entries, err) < 0)
		return -1;
	if (!(self->scope & WITH_LOGS))
		strv_free(&checkout->logged);
	vec_each(entry, &checkout->logged)
		want(self, *entry);
	return 0;
}

static int read_index(struct inspection *self, const char *dir, struct checkout *checkout, struct error *err)
{
	replace_text(&checkout->tree,
		     jailed_git_ask(&self->jail, dir, ARGV("write-tree", "--missing-ok"), git_is_id));
	AUTO_FREE char *unmerged =
		checkout->tree ? NULL : jailed_git_ask(&self->jail, dir, ARGV("ls-files", "--unmerged"), NULL);
	checkout->unmerged = unmerged;

	AUTO(strv) fields = { 0 };
	if (checkout->tree &&
	    jailed_git_list(&self->jail, dir, INTENT_LISTING(checkout->tree), '\0', &fields, err) < 0)
		return -1;
	intent_to_add_parse(&fields, &checkout->intended);
	if (checkout->intended.len && (self->scope & WITH_LOGS)) /* They all name the empty blob. */
		want(self, refs_value_of(checkout->intended.items->new));
	return 0;
}

/*
 * The host cannot know that the sandbox has a branch checked out. If it deletes the branch, or moves one whose work
 * tree does not follow its own, the sandbox stays at the commit that its files are from.
 */
static void detect_lost_branch(const struct repository *repository, struct checkout *checkout)
{
	struct head *ours = &checkout->ours;
	if (!ours->branch || !checkout->last_logged || same_text(ours->branch, checkout->host.branch) ||
	    refs_find(&repository->refs.own, ours->branch) || repository_find_update(repository, ours->branch))
		return;
	if (refs_find(&repository->refs.host.all, ours->branch)
		    ? !checkout->kept_at || same_text(ours->id, checkout->last_logged)
		    : !refs_find(&repository->refs.bases, ours->branch))
		return;
	checkout->lost_branch = take_ptr(&ours->branch);
	replace_text(&ours->id, xstrdup(checkout->last_logged));
}

static int read_checkout(struct inspection *self, struct checkout *checkout, struct error *err)
{
	struct head *host = &checkout->host;
	struct head *ours = &checkout->ours;
	if (!checkout->sandbox_only &&
	    (git_ask(&checkout->git, ARGV("symbolic-ref", "--quiet", "HEAD"), &host->branch, err) < 0 ||
	     git_resolve(&checkout->git, "HEAD", &host->id, err) < 0))
		return -1;

	const char *dir = path_below(checkout->dir, self->repository->dir);
	replace_text(&ours->branch,
		     jailed_git_ask(&self->jail, dir, ARGV("symbolic-ref", "--quiet", "HEAD"), refs_is_valid_name));
	replace_text(&ours->id,
		     jailed_git_ask(&self->jail, dir, ARGV("rev-parse", "--quiet", "--verify", "HEAD^{commit}"),
				    git_is_id));
	if (!checkout->sandbox_only && (ours->branch ? !text_after(ours->branch, "refs/heads/") : !ours->id))
		return fail(err, "its HEAD is garbled");
	if ((repository_change(self->repository, checkout->dir, "logs/HEAD") ||
	     repository_change(self->repository, checkout->dir, "reftable/tables.list")) &&
	    read_log(self, dir, checkout, err) < 0)
		return -1;
	if (!checkout->vanished && repository_change(self->repository, checkout->dir, "index") &&
	    read_index(self, dir, checkout, err) < 0)
		return -1;
	detect_lost_branch(self->repository, checkout);

	if (host->id)
		buf_printf(&self->wanted, "^%s\n^%s^{tree}\n", host->id, host->id);
	if (ours->id)
		want(self, ours->id);
	if (checkout->tree)
		want(self, checkout->tree);
	return 0;
}

int git_inspect_make_scratch(struct repository *repository, struct error *err)
{
	const struct sandbox *sandbox = &repository->layer->sandbox;
	AUTO_FREE char *path = xasprintf("%s/" SCRATCH "/%d-XXXXXX", sandbox->path, getpid());
	AUTO_FD int parent = dir_ensure(sandbox->dir, SCRATCH);
	if (parent < 0 || !mkdtemp(path))
		return fail_errno(err, "cannot make room in %s", sandbox->path);
	repository->scratch = take_ptr(&path);
	int scratch = dir_open(AT_FDCWD, repository->scratch);
	return scratch < 0 ? fail_errno(err, "cannot open %s", repository->scratch) : scratch;
}

static int run_jailed_git(struct repository *repository, const struct user *user, unsigned scope, int scratch,
			  struct error *err)
{
	AUTO(inspection) self = { repository, scope, JAIL_INIT, { 0 } };
	AUTO(cursor) cursor = CURSOR(scratch);
	AUTO_FD int pack = cursor_parent(&cursor, NEW_PACK, true) < 0
				   ? -1
				   : openat(scratch, NEW_PACK, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	if (pack < 0)
		return fail_errno(err, "cannot write in %s", repository->scratch);
	if (jailed_git_open_copy(&self.jail, repository, user, err) < 0)
		return -1;

	if ((repository_has(repository, ROLE_REFS) || repository->checkouts.len > 1) &&
	    (read_refs(&self, err) < 0 || read_stashes(&self, err) < 0))
		return -1;
	vec_each(checkout, &repository->checkouts)
		if (read_checkout(&self, checkout, err) < 0)
			return -1;
	return jailed_git_run(&self.jail, "",
			      ARGV("pack-objects", "--quiet", "--revs", "--stdout", "--delta-base-offset",
				   scope & WITH_GAPS ? "--missing=allow-any" : NULL),
			      &self.wanted, pack, err);
}

static int attempt(struct repository *repository, const struct user *user, unsigned scope, struct error *err)
{
	repository_clear_review(repository);
	if (repository->scratch)
		tree_remove(AT_FDCWD, repository->scratch);
	replace_text(&repository->scratch, NULL);
	repository->is_partial = scope & WITH_GAPS;
	repository->unfetched = 0;
	AUTO_FD int scratch = git_inspect_make_scratch(repository, err);
	if (scratch < 0 || run_jailed_git(repository, user, scope, scratch, err) < 0)
		return -1;

	/* The jail has ended, so the pack can no longer change. Only this check makes its objects safe to read. */
	return objects_check(repository, err);
}

static bool is_partial_clone(const struct repository *repository)
{
	AUTO(gitconfig) config = { 0 };
	AUTO_FREE char *path = path_join(repository->git.dir, "config");
	gitconfig_load(&config, path, "/");
	vec_each(entry, &config)
		if (streq(entry->key, "extensions.partialclone") ||
		    (text_after(entry->key, "remote.") && text_ends_with(entry->key, ".promisor") &&
		     gitconfig_is_on(&config, entry->key)))
			return true;
	return false;
}

/* Fetched or abandoned commits may be shallow or fail the check, so this retries without them. */
static int attempt_each_scope(struct repository *repository, const struct user *user, struct error *err)
{
	static const unsigned scopes[] = { WITH_REMOTES | WITH_LOGS, WITH_LOGS, WITH_REMOTES, 0 };
	for (size_t i = 0; i < ARRAY_LEN(scopes); i++) {
		error_free(err);
		if (attempt(repository, user, scopes[i], err) == 0)
			return 0;
		if (!is_partial_clone(repository))
			continue;
		error_free(err);
		if (attempt(repository, user, scopes[i] | WITH_GAPS, err) == 0)
			return 0;
	}
	return -1;
}

/* Git's error names the object that it could not find. If that was a commit of the host's, this explains it. */
static int explain_missing(const struct repository *repository, struct error *err)
{
	AUTO(error) ignored = { 0 };
	AUTO(strv) logged = { 0 };
	vec_each(checkout, &repository->checkouts) {
		AUTO_FREE char *path = path_join(checkout->dir, "logs/HEAD");
		refs_read_log(repository->layer->workspace.upper, path, &logged);
	}
	vec_each(entry, &logged) {
		AUTO_FREE char *id = refs_name_of(*entry);
		if (!strstr(err->text, id) ||
		    git_ask(&repository->git, ARGV("cat-file", "-e", id), NULL, &ignored) != 0)
			continue;
		error_free(err);
		return fail(
			err,
			"its commits rest on %s, which the host's repository no longer has, as after a new clone or a "
			"prune; their files still sync, and the commits will once you fetch that one from a copy that has it",
			id);
	}
	return -1;
}

int git_inspect(struct repository *repository, const struct user *user, struct error *err)
{
	if (changed_refs_read(repository, err) < 0)
		return -1;
	if (attempt_each_scope(repository, user, err) < 0)
		return explain_missing(repository, err);
	objects_use_checked(repository);
	return 0;
}

void git_inspect_remove_scratch(const struct sandbox *sandbox)
{
	AUTO(strv) names = { 0 };
	AUTO_FD int dir = dir_open(sandbox->dir, SCRATCH);
	if (dir < 0 || dir_list(dir, &names) < 0)
		return;
	vec_each(name, &names)
		if (kill((pid_t)strtol(*name, NULL, 10), 0) < 0 && errno == ESRCH)
			tree_remove(dir, *name);
}

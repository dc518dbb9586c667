#include "repo/survey.h"

#include <errno.h>
#include <signal.h>

#include "base/path.h"
#include "base/text.h"
#include "git/jail.h"
#include "repo/replica.h"
#include "sys/file.h"
#include "sys/tree.h"

#define SCRATCH "scratch"
#define PACK "checked/pack/pack-new.pack"
#define REF_FORMAT "--format=%(if)%(symref)%(then)%(else)%(refname) %(objectname) "

enum { UPDATE_LIMIT = 10000 };

struct surveying {
	struct repository *repository;
	bool with_remotes;
	struct jail jail;
	struct buf wanted; /* revisions to pack */
};

static void surveying_free(struct surveying *self)
{
	jail_free(&self->jail);
	buf_free(&self->wanted);
}

static int fail_garbled(struct error *err)
{
	return fail(err, "its refs are garbled");
}

static bool is_ref_name(const char *name)
{
	for (const char *at = name; *at; at++)
		if ((unsigned char)*at <= ' ' || strchr("~^:?*[\\\177", *at))
			return false;
	return text_after(name, "refs/") && !strstr(name, "..") && !strstr(name, "@{");
}

static int add_update(struct surveying *self, const char *ref, const char *old, const char *new, struct error *err)
{
	if (!is_ref_name(ref) || (new && !git_is_id(new)))
		return fail_garbled(err);
	if (self->repository->updates.len == UPDATE_LIMIT)
		return fail(err, "more than %d refs have changed", UPDATE_LIMIT);
	vec_push(&self->repository->updates, (struct update){ .ref = xstrdup(ref),
							      .old = old ? xstrdup(old) : NULL,
							      .new = new ? xstrdup(new) : NULL });
	if (new)
		buf_printf(&self->wanted, "%s\n", new);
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

static int compare_refs(struct surveying *self, const struct strv *theirs, const struct strv *mine,
			struct error *err)
{
	size_t i = 0;
	size_t j = 0;
	for (struct listed host = next_listed(theirs, &i), ours = next_listed(mine, &j); host.name || ours.name;) {
		int order = !ours.name ? -1 : !host.name ? 1 : strcmp(host.name, ours.name);
		const char *old = order <= 0 ? host.id : NULL;
		const char *new = order >= 0 ? ours.id : NULL;
		if (!same_text(old, new) &&
		    (self->with_remotes || !text_after(old ? host.name : ours.name, "refs/remotes/"))) {
			if (add_update(self, old ? host.name : ours.name, old, new, err) < 0)
				return -1;
			vec_last(&self->repository->updates)->in_use = old && host.in_use;
		}
		if (old) {
			buf_printf(&self->wanted, "^%s\n", old);
			strv_add(&self->repository->host_refs, host.name);
			host = next_listed(theirs, &i);
		}
		if (new)
			ours = next_listed(mine, &j);
	}
	return 0;
}

static int read_refs(struct surveying *self, struct error *err)
{
	AUTO(strv) host = { 0 };
	AUTO(strv) ours = { 0 };
	if (git_list(&self->repository->git,
		     ARGV("for-each-ref", REF_FORMAT "%(if)%(worktreepath)%(then)used%(end)%(end)"), NULL, '\n',
		     &host, err) < 0 ||
	    jail_git_lines(&self->jail, "", ARGV("for-each-ref", REF_FORMAT "%(end)"), &ours, err) < 0)
		return -1;
	strv_sort(&host);
	strv_sort(&ours);
	return compare_refs(self, &host, &ours, err);
}

static int read_stashes(struct surveying *self, struct error *err)
{
	const char *const *list =
		ARGV("log", "--ignore-missing", "--walk-reflogs", "--format=%H %gs", "refs/stash", "--");
	AUTO(strv) host = { 0 };
	AUTO(strv) ours = { 0 };
	if (jail_git_lines(&self->jail, "", list, &ours, err) < 0 ||
	    (ours.len && git_list(&self->repository->git, list, NULL, '\n', &host, err) < 0))
		return -1;
	vec_each(line, &host)
		(*line)[strcspn(*line, " ")] = '\0';

	const char *below = host.len ? host.items[0] : NULL;
	strv_sort(&host);
	vec_each_reverse(line, &ours) {
		char *message = *line;
		const char *id = strsep(&message, " ");
		if (same_text(strv_ceiling(&host, id), id))
			continue;
		if (add_update(self, "refs/stash", below, id, err) < 0)
			return -1;
		vec_push(&vec_last(&self->repository->updates)->commits,
			 (struct commit){ xstrdup(id), xstrdup(message && *message ? message : "stash") });
		below = id;
	}
	return 0;
}

/* The first line that git prints, or NULL if it fails or that is not valid. */
static char *ask_jail(struct surveying *self, const char *dir, const char *const *args, bool (*valid)(const char *))
{
	AUTO(strv) lines = { 0 };
	AUTO(error) refusal = { 0 };
	bool answered = jail_git_lines(&self->jail, dir, args, &lines, &refusal) == 0 && lines.len;
	return answered && valid(lines.items[0]) ? xstrdup(lines.items[0]) : NULL;
}

static int read_log(struct surveying *self, const char *dir, struct checkout *checkout, struct error *err)
{
	AUTO(strv) ids = { 0 };
	AUTO(buf) list = { 0 };
	AUTO(buf) answers = { 0 };
	AUTO(error) unreadable = { 0 };
	jail_git_lines(&self->jail, dir, ARGV("log", "-1000", "--walk-reflogs", "--format=%H", "HEAD", "--"), &ids,
		       &unreadable);
	vec_each(id, &ids)
		if (git_is_id(*id))
			buf_printf(&list, "%s\n", *id);
	if (!list.len)
		return 0;
	replace_text(&checkout->last_logged, xstrndup(list.data, strcspn(list.data, "\n")));
	if (git_run(&self->repository->git, ARGV("cat-file", "--batch-check"), &list, &answers, err) < 0)
		return -1;
	checkout->has_strays = strstr(buf_text(&answers), " missing\n");
	return 0;
}

static bool is_any_line(const char *line)
{
	return true;
}

static void read_index(struct surveying *self, const char *dir, struct checkout *checkout)
{
	replace_text(&checkout->tree, ask_jail(self, dir, ARGV("write-tree", "--missing-ok"), git_is_id));
	AUTO_FREE char *unmerged =
		checkout->tree ? NULL : ask_jail(self, dir, ARGV("ls-files", "--unmerged"), is_any_line);
	checkout->unmerged = unmerged;
}

static int read_checkout(struct surveying *self, struct checkout *checkout, struct error *err)
{
	struct head *host = &checkout->host;
	struct head *ours = &checkout->ours;
	if (!checkout->fresh &&
	    (git_ask(&checkout->git, ARGV("symbolic-ref", "--quiet", "HEAD"), &host->branch, err) < 0 ||
	     git_resolve(&checkout->git, "HEAD", &host->id, err) < 0))
		return -1;

	AUTO_FREE char *dir = replica_checkout_dir(self->repository, checkout);
	replace_text(&ours->branch, ask_jail(self, dir, ARGV("symbolic-ref", "--quiet", "HEAD"), is_ref_name));
	replace_text(&ours->id,
		     ask_jail(self, dir, ARGV("rev-parse", "--quiet", "--verify", "HEAD^{commit}"), git_is_id));
	if (!checkout->fresh && (ours->branch ? !text_after(ours->branch, "refs/heads/") : !ours->id))
		return fail(err, "its HEAD is garbled");
	if (repository_change(self->repository, checkout->dir, "logs/HEAD") &&
	    read_log(self, dir, checkout, err) < 0)
		return -1;
	if (repository_change(self->repository, checkout->dir, "index"))
		read_index(self, dir, checkout);

	if (host->id)
		buf_printf(&self->wanted, "^%s\n^%s^{tree}\n", host->id, host->id);
	if (ours->id)
		buf_printf(&self->wanted, "%s\n", ours->id);
	if (checkout->tree)
		buf_printf(&self->wanted, "%s\n", checkout->tree);
	return 0;
}

static int make_scratch(struct repository *repository, struct error *err)
{
	const struct sandbox *sandbox = &repository->store->sandbox;
	AUTO_FREE char *path = xasprintf("%s/" SCRATCH "/%d-XXXXXX", sandbox->path, getpid());
	AUTO_FD int parent = dir_ensure(sandbox->dir, SCRATCH);
	if (parent < 0 || !mkdtemp(path))
		return fail_errno(err, "cannot make room in %s", sandbox->path);
	repository->scratch = take_ptr(&path);
	int scratch = dir_open(AT_FDCWD, repository->scratch);
	return scratch < 0 ? fail_errno(err, "cannot open %s", repository->scratch) : scratch;
}

static int look_in_jail(struct repository *repository, const struct user *user, bool with_remotes, int scratch,
			struct error *err)
{
	AUTO(surveying) self = { repository, with_remotes, JAIL_INIT, { 0 } };
	AUTO(strv) readable = { 0 };
	AUTO(cursor) cursor = CURSOR(scratch);
	AUTO_FREE char *replica_path = path_join(repository->scratch, "replica");
	AUTO_FD int replica = dir_ensure(scratch, "replica");
	AUTO_FD int pack = cursor_parent(&cursor, PACK, true) < 0
				   ? -1
				   : openat(scratch, PACK, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	if (replica < 0 || pack < 0)
		return fail_errno(err, "cannot write in %s", repository->scratch);
	if (replica_build(repository, replica, &readable, err) < 0 ||
	    jail_open(&self.jail, user, replica_path, &readable, err) < 0)
		return -1;

	if (repository_has(repository, ROLE_REFS) && (read_refs(&self, err) < 0 || read_stashes(&self, err) < 0))
		return -1;
	vec_each(checkout, &repository->checkouts)
		if (read_checkout(&self, checkout, err) < 0)
			return -1;
	return jail_git(&self.jail, "",
			ARGV("pack-objects", "--quiet", "--revs", "--stdout", "--delta-base-offset"), &self.wanted,
			pack, err);
}

static int attempt(struct repository *repository, const struct user *user, bool with_remotes, struct error *err)
{
	AUTO_FD int scratch = make_scratch(repository, err);
	if (scratch < 0 || look_in_jail(repository, user, with_remotes, scratch, err) < 0)
		return -1;

	/*
	 * The jail is gone, so the pack can no longer change. This check is what makes its objects fit
	 * to be read.
	 */
	AUTO_FREE char *pack = path_join(repository->scratch, PACK);
	return git_run(&repository->git, ARGV("index-pack", "--strict", pack), NULL, NULL, err);
}

/* What was fetched may be shallow, or fail the check. That must not keep the sandbox's own work back. */
static int attempt_without_remotes(struct repository *repository, const struct user *user, struct error *err)
{
	bool fetched = false;
	vec_each(update, &repository->updates)
		fetched |= text_after(update->ref, "refs/remotes/") != NULL;
	if (!fetched)
		return -1;
	error_free(err);
	repository_forget_findings(repository);
	tree_remove(AT_FDCWD, repository->scratch);
	replace_text(&repository->scratch, NULL);
	return attempt(repository, user, false, err);
}

int survey(struct repository *repository, const struct user *user, struct error *err)
{
	if (attempt(repository, user, true, err) < 0 && attempt_without_remotes(repository, user, err) < 0)
		return -1;
	AUTO_FREE char *checked = path_join(repository->scratch, "checked");
	AUTO_FREE char *quoted = git_quote(checked);
	git_set(&repository->git, "GIT_ALTERNATE_OBJECT_DIRECTORIES", quoted);
	vec_each(checkout, &repository->checkouts)
		git_set(&checkout->git, "GIT_ALTERNATE_OBJECT_DIRECTORIES", quoted);
	return 0;
}

int survey_install(const struct repository *repository, struct error *err)
{
	enum { COUNT_OFFSET = 8 };
	uint32_t count = 0;
	AUTO_FREE char *path = repository->scratch ? path_join(repository->scratch, PACK) : NULL;
	AUTO_FD int pack = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	if (path && (pack < 0 || pread(pack, &count, sizeof(count), COUNT_OFFSET) < 0))
		return fail_errno(err, "cannot read %s", path);
	AUTO(git) host = git_at(repository->git.dir, NULL);
	return count ? git_run_from(&host, ARGV("index-pack", "--strict", "--stdin"), pack, err) : 0;
}

void survey_sweep(const struct sandbox *sandbox)
{
	AUTO(strv) names = { 0 };
	AUTO_FD int dir = dir_open(sandbox->dir, SCRATCH);
	if (dir < 0 || dir_list(dir, &names) < 0)
		return;
	vec_each(name, &names)
		if (kill((pid_t)strtol(*name, NULL, 10), 0) < 0 && errno == ESRCH)
			tree_remove(dir, *name);
}

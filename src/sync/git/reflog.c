#include "sync/git/reflog.h"

#include <time.h>

#include "base/escape.h"
#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "sync/git/create_as_owner.h"
#include "sync/git/import_branch.h"
#include "sync/secrets/redact.h"

#define FROM_SANDBOX "agentwrap: in the sandbox"

static const char *reason_of(const char *entry)
{
	return refs_value_of(refs_value_of(entry));
}

/* Adds to checkout->logged the entries whose commits the host lacks. */
static int add_unknown(struct checkout *checkout, const struct strv *entries, struct error *err)
{
	AUTO(buf) ids = { 0 };
	AUTO(strv) answers = { 0 };
	vec_each(entry, entries)
		buf_printf(&ids, "%.*s\n", (int)strcspn(*entry, " "), *entry);
	AUTO(git) host = git_at(checkout->git.dir, NULL);
	if (ids.len && !checkout->sandbox_only &&
	    git_list(&host, ARGV("cat-file", "--batch-check"), &ids, '\n', &answers, err) < 0)
		return -1;
	for (size_t i = 0; i < entries->len; i++)
		if (i >= answers.len || text_ends_with(answers.items[i], " missing"))
			strv_add(&checkout->logged, entries->items[i]);
	return 0;
}

/* The sandbox's log may stem from a copy of the host's that lacked the logins in its URLs. */
static void strip_logins(struct strv *entries)
{
	vec_each(entry, entries) {
		if (!strstr(*entry, "://"))
			continue;
		struct buf text = { *entry, strlen(*entry) };
		redact_in_place("logs/HEAD", &text);
		*entry = buf_take(&text);
	}
}

int reflog_compare(struct checkout *checkout, struct strv *ours, struct error *err)
{
	AUTO(strv) host = { 0 };
	if (checkout->host.id && git_list(&checkout->git, REFLOG_LISTING("-20000"), NULL, '\n', &host, err) < 0)
		return -1;
	strip_logins(&host);
	strip_logins(ours);
	size_t latest = 0;
	while (latest < host.len && text_after(reason_of(host.items[latest]), FROM_SANDBOX))
		latest++;
	checkout->has_host_log = latest < host.len && strv_has(ours, host.items[latest]);

	/* Up to the last entry that both have, one that the host lacks may have expired there. */
	AUTO(strv) maybe_expired = { 0 };
	AUTO(strv) newer = { 0 };
	strv_sort(&host);
	vec_each_reverse(entry, ours) {
		AUTO_FREE char *id = refs_name_of(*entry);
		if (!git_is_id(id))
			continue;
		replace_text(&checkout->last_logged, take_ptr(&id));
		if (!strv_has_sorted(&host, *entry)) {
			strv_add(&newer, *entry);
			continue;
		}
		strv_extend(&maybe_expired, &newer);
		strv_free(&newer);
	}
	if (maybe_expired.len + newer.len == ours->len)
		return add_unknown(checkout, &newer, err);
	if (add_unknown(checkout, &maybe_expired, err) < 0)
		return -1;
	strv_extend(&checkout->logged, &newer);
	return 0;
}

/* Adds the commits that tips lead to and that no ref or HEAD does, sorted. */
static int list_unreached(const struct repository *repository, struct buf *tips, bool with_logs,
			  struct strv *commits, struct error *err)
{
	if (!tips->len)
		return 0;
	vec_each(update, &repository->updates)
		if (update->new)
			buf_printf(tips, "^%s\n", update->new);
	vec_each(other, &repository->checkouts)
		if (other->ours.id && !other->vanished)
			buf_printf(tips, "^%s\n", other->ours.id);
	const char *const *args = ARGV("rev-list", "--stdin", "--not", "--all", with_logs ? "--reflog" : NULL);
	int result = git_list(&repository->git, args, tips, '\n', commits, err);
	strv_sort(commits);
	return result;
}

/* The commit that the entry leaves a detached HEAD at, for the caller to free; or NULL. */
static char *left_at(const char *entry)
{
	const char *from = text_after(reason_of(entry), "checkout: moving from ");
	AUTO_FREE char *id = from ? refs_name_of(from) : NULL;
	return id && git_is_id(id) && !text_after(entry, id) ? take_ptr(&id) : NULL;
}

/* Returns 1 if all that tip adds has been cherry-picked to where the sandbox is now. */
static int was_cherry_picked(const struct repository *repository, const char *tip, struct error *err)
{
	vec_each(checkout, &repository->checkouts) {
		AUTO_FREE char *missing = NULL;
		if (!checkout->ours.id || checkout->vanished)
			continue;
		AUTO_FREE char *both = xasprintf("%s...%s", checkout->ours.id, tip);
		if (git_ask(&repository->git,
			    ARGV("rev-list", "-1", "--cherry-pick", "--right-only", both, "--not", ACCEPTED_REFS),
			    &missing, err) < 0)
			return -1;
		if (!missing)
			return 1;
	}
	return 0;
}

int reflog_find_abandoned(const struct repository *repository, const struct checkout *checkout, struct strv *tips,
			  struct error *err)
{
	AUTO(strv) left = { 0 };
	AUTO(strv) made = { 0 }; /* commits that were made here, and not merely checked out */
	vec_each(entry, &checkout->logged)
		if (*reason_of(*entry) && !text_after(reason_of(*entry), "checkout: ") &&
		    !text_after(reason_of(*entry), "reset: "))
			strv_add(&made, *entry);
	strv_sort(&made);
	if (checkout->vanished && !checkout->ours.branch && checkout->ours.id)
		strv_add(&left, checkout->ours.id);
	vec_each_reverse(entry, &checkout->logged) {
		AUTO_FREE char *id = left_at(*entry);
		if (id && refs_find(&made, id))
			strv_add(&left, id);
	}

	AUTO(buf) wanted = { 0 };
	AUTO(strv) unreached = { 0 };
	strv_pack(&left, '\n', &wanted);
	if (list_unreached(repository, &wanted, false, &unreached, err) < 0)
		return -1;
	vec_each(id, &left) {
		/* The newest comes first, and may be built on an earlier one. */
		int known = !strv_has_sorted(&unreached, *id);
		for (size_t i = 0; !known && i < tips->len; i++)
			known = git_contains(&repository->git, tips->items[i], *id, err);
		if (known < 0 || (!known && (known = was_cherry_picked(repository, *id, err)) < 0))
			return -1;
		if (!known)
			strv_add(tips, *id);
	}
	return 0;
}

int reflog_find_unreachable(const struct repository *repository, const struct checkout *checkout,
			    struct strv *unreachable, struct error *err)
{
	AUTO(buf) wanted = { 0 };
	AUTO(strv) unreached = { 0 };
	vec_each(entry, &checkout->logged)
		buf_printf(&wanted, "%.*s\n", (int)strcspn(*entry, " "), *entry);
	if (list_unreached(repository, &wanted, true, &unreached, err) < 0)
		return -1;
	vec_each(entry, &checkout->logged) {
		AUTO_FREE char *id = refs_name_of(*entry);
		if (strv_has_sorted(&unreached, id))
			strv_add(unreachable, *entry);
	}
	return 0;
}

static void add_entry(struct strv *entries, const char *id, const char *why)
{
	AUTO_FREE char *safe = escape_text(why);
	strv_take(entries, xasprintf("%.*s agentwrap <> %lld +0000\t" FROM_SANDBOX "%s%.200s",
				     (int)strcspn(id, " "), id, (long long)time(NULL), *why ? ", " : "", safe));
}

int reflog_append_to_host(const struct project *project, const struct repository *repository,
			  const struct checkout *checkout, const struct strv *unreachable,
			  struct ref_transaction *transaction, struct error *err)
{
	const char *head = checkout->host.id ? checkout->host.id : checkout->ours.id;
	AUTO(strv) entries = { 0 };
	vec_each(entry, unreachable) {
		AUTO_FREE char *id = refs_name_of(*entry);
		/* Git has no command that adds to a log alone, and only git writes a reftable. */
		if (repository->refs.uses_reftable || !head)
			free(import_keep_object(project, repository, id, transaction));
		else
			add_entry(&entries, id, reason_of(*entry));
	}
	if (!entries.len)
		return 0;

	AUTO(buf) text = { 0 };
	add_entry(&entries, head, "");
	refs_format_log(&entries, head, &text);
	AUTO_FD int gitdir = dir_open(AT_FDCWD, checkout->git.dir);
	AUTO_FD int logs = gitdir < 0 ? -1 : create_as_owner_directory(gitdir, "logs");
	AUTO_FD int log = logs < 0 ? -1 : create_as_owner_file(logs, "HEAD", O_APPEND);
	if (log < 0 || write_all(log, text.data, text.len) < 0 || fdatasync(log) < 0)
		return fail_errno(err, "cannot write %s/logs/HEAD", checkout->git.dir);
	return 0;
}

int reflog_append_from_host(const struct repository *repository, const struct checkout *checkout, const char *then,
			    struct error *err)
{
	const struct workspace *workspace = &repository->layer->workspace;
	AUTO(strv) host = { 0 };
	AUTO(strv) ours = { 0 };
	AUTO(strv) sorted = { 0 };
	AUTO(buf) text = { 0 };
	AUTO(cursor) upper = CURSOR(workspace->upper);
	AUTO_FREE char *path = path_join(checkout->dir, "logs/HEAD");
	if (refs_read_log(workspace->project, path, &host) < 0 || refs_read_log(workspace->upper, path, &ours) < 0)
		return fail_errno(err, "cannot read git's log in %s", workspace->sandbox->path);
	strip_logins(&host);
	strip_logins(&ours);
	strv_extend(&sorted, &ours);
	strv_sort(&sorted);
	vec_each(entry, &host)
		if (!strv_has_sorted(&sorted, *entry))
			strv_add(&ours, *entry);
	if (then)
		strv_take(&ours, xasprintf("%s agentwrap <> %lld +0000\treset: agentwrap --update", then,
					   (long long)time(NULL)));
	refs_format_log(&ours, NULL, &text);
	if (cursor_parent(&upper, path, false) < 0 ||
	    file_replace(upper.dir, "HEAD", text.data, text.len, true) < 0)
		return fail_errno(err, "cannot write git's log in %s", workspace->sandbox->path);
	return 0;
}

#include "sync/git/ref_transaction.h"

#include <errno.h>

#include "base/sys/file.h"
#include "base/text.h"
#include "sync/git/index.h"

#define APPLIED "agentwrap: sync"

enum { KIND, DIRECTORY, TOP, NAME, OLD, NEW, FIELDS };

static const char *const kinds[] = { "ref", "idle-branch", "head", "stash", "index", NULL };

void ref_transaction_add(struct ref_transaction *transaction, enum ref_transaction_kind kind, const struct git *git,
			 const char *name, const char *old, const char *new)
{
	strv_add_all(&transaction->fields,
		     ARGV(kinds[kind], git->dir, git->top ? git->top : "", name, old ? old : "", new ? new : ""));
}

bool ref_transaction_moves(const struct ref_transaction *transaction, const struct git *git, const char *name)
{
	for (size_t at = 0; at < transaction->fields.len; at += FIELDS)
		if (streq(transaction->fields.items[at + NAME], name) &&
		    streq(transaction->fields.items[at + DIRECTORY], git->dir))
			return true;
	return false;
}

int ref_transaction_save(const struct ref_transaction *transaction, int dir)
{
	return transaction->fields.len ? file_replace_list(dir, "ledger", &transaction->fields, true) : 0;
}

int ref_transaction_load(struct ref_transaction *transaction, int dir)
{
	AUTO(buf) packed = { 0 };
	if (file_read(dir, "ledger", (size_t)-1, &packed) < 0)
		return errno == ENOENT ? 0 : -1;
	strv_split(&transaction->fields, packed.data, packed.len, '\0');
	errno = EBADMSG;
	if (packed.len && packed.data[packed.len - 1])
		return -1;
	for (size_t at = 0; at < transaction->fields.len; at += FIELDS)
		if (at + FIELDS > transaction->fields.len || text_index(kinds, transaction->fields.items[at]) < 0)
			return -1;
	return 0;
}

void ref_transaction_free(struct ref_transaction *transaction)
{
	strv_free(&transaction->fields);
}

static enum ref_transaction_kind kind_of(char *const *entry)
{
	return (enum ref_transaction_kind)text_index(kinds, entry[KIND]);
}

static struct git git_of(char *const *entry)
{
	return git_at(entry[DIRECTORY], *entry[TOP] && file_exists(AT_FDCWD, entry[TOP]) ? entry[TOP] : NULL);
}

/* The value that an entry's ref has now, in the transaction's own terms. */
static char *present_value(const struct git *git, char *const *entry, struct error *err)
{
	char *value = NULL;
	enum ref_transaction_kind kind = kind_of(entry);
	if (kind == TRANSACTION_HEAD && git_ask(git, ARGV("symbolic-ref", "--quiet", "HEAD"), &value, err) < 0)
		return NULL;
	if (!value && git_resolve(git, kind == TRANSACTION_STASH ? "refs/stash" : entry[NAME], &value, err) < 0)
		return NULL;
	return value ? value : xstrdup("");
}

static int move_head(const struct git *git, const char *to, const char *why, struct error *err)
{
	if (git_is_id(to))
		return git_run(git, ARGV("update-ref", "-m", why, "--no-deref", "HEAD", to), NULL, NULL, err);
	return git_run(git, ARGV("symbolic-ref", "-m", why, "HEAD", to), NULL, NULL, err);
}

static bool is_plain_ref(char *const *entry)
{
	return kind_of(entry) == TRANSACTION_REF || kind_of(entry) == TRANSACTION_IDLE_BRANCH;
}

/* Moves the run of plain refs that starts at first, in one transaction. */
static int apply_refs(char *const *first, size_t *span, struct error *err)
{
	AUTO(git) git = git_of(first);
	AUTO(buf) commands = { 0 };
	char *const *entry = first;
	for (; *entry && is_plain_ref(entry) && streq(entry[DIRECTORY], first[DIRECTORY]); entry += FIELDS)
		if (!*entry[NEW])
			buf_printf(&commands, "delete %s %s\n", entry[NAME], entry[OLD]);
		else
			buf_printf(&commands, "%s %s %s%s%s\n", *entry[OLD] ? "update" : "create", entry[NAME],
				   entry[NEW], *entry[OLD] ? " " : "", entry[OLD]);
	*span = (size_t)(entry - first);
	return git_run(&git, ARGV("update-ref", "-m", APPLIED, "--no-deref", "--stdin"), &commands, NULL, err);
}

static int apply_head_or_stash(char *const *entry, struct error *err)
{
	AUTO(git) git = git_of(entry);
	if (kind_of(entry) == TRANSACTION_STASH)
		return git_run(&git,
			       ARGV("update-ref", "--create-reflog", "-m", entry[NAME], "refs/stash", entry[NEW],
				    entry[OLD]),
			       NULL, NULL, err);

	AUTO_FREE char *value = present_value(&git, entry, err);
	if (value && !streq(value, entry[OLD]))
		return fail(err, "the checkout in %s changed during the sync; try again", entry[TOP]);
	return value ? move_head(&git, entry[NEW], APPLIED, err) : -1;
}

static int revert_head_or_stash(char *const *entry, struct error *err)
{
	AUTO(git) git = git_of(entry);
	AUTO_FREE char *value = present_value(&git, entry, err);
	if (!value || !streq(value, entry[NEW]))
		return value ? 0 : -1;
	return kind_of(entry) == TRANSACTION_HEAD
		       ? move_head(&git, entry[OLD], TRANSACTION_REVERTED, err)
		       : git_run(&git, ARGV("stash", "drop", "--quiet"), NULL, NULL, err);
}

/* Moves back the run of plain refs that ends at last, in one transaction. */
static int revert_refs(char *const *start, char *const *last, size_t *span, struct error *err)
{
	AUTO(git) git = git_of(last);
	AUTO(strv) present = { 0 };
	AUTO(buf) commands = { 0 };
	if (git_list(
		    &git,
		    ARGV("for-each-ref", "--format=%(refname) %(objectname) %(if)%(worktreepath)%(then)used%(end)"),
		    NULL, '\n', &present, err) < 0)
		return -1;
	strv_sort(&present);
	for (*span = 0; *span <= (size_t)(last - start); *span += FIELDS) {
		char *const *entry = last - *span;
		if (!is_plain_ref(entry) || !streq(entry[DIRECTORY], last[DIRECTORY]))
			break;
		AUTO_FREE char *moved = xasprintf("%s %s%s", entry[NAME], entry[NEW], *entry[NEW] ? " " : "");
		const char *found = strv_ceiling(&present, moved);
		const char *in_use = found ? text_after(found, moved) : NULL;
		if (!*entry[NEW] && !in_use)
			buf_printf(&commands, "create %s %s\n", entry[NAME], entry[OLD]);
		if (*entry[NEW] && in_use && !(*in_use && kind_of(entry) == TRANSACTION_IDLE_BRANCH))
			buf_printf(&commands, "%s %s %s%s%s\n", *entry[OLD] ? "update" : "delete", entry[NAME],
				   entry[OLD], *entry[OLD] ? " " : "", entry[NEW]);
	}
	return git_run(&git, ARGV("update-ref", "-m", TRANSACTION_REVERTED, "--no-deref", "--stdin"), &commands,
		       NULL, err);
}

/* Gathers the run of index entries that starts at one, and returns how many fields it spans. */
static size_t gather_index(const struct ref_transaction *transaction, size_t start, struct index_diff *out)
{
	char *const *first = transaction->fields.items + start;
	char *const *entry = first;
	for (; *entry && kind_of(entry) == TRANSACTION_INDEX && streq(entry[DIRECTORY], first[DIRECTORY]);
	     entry += FIELDS)
		index_diff_add(out, entry[NAME], entry[OLD], entry[NEW]);
	return (size_t)(entry - first);
}

static int each_index(const struct ref_transaction *transaction, typeof(&index_apply) act, struct error *err)
{
	for (size_t at = 0; at < transaction->fields.len;) {
		AUTO(index_diff) differences = { 0 };
		AUTO(git) git = git_of(transaction->fields.items + at);
		size_t span = gather_index(transaction, at, &differences);
		if (span && file_exists(AT_FDCWD, git.dir) && act(&git, &differences, err) < 0)
			return -1;
		at += span ? span : FIELDS;
	}
	return 0;
}

int ref_transaction_apply(const struct ref_transaction *transaction, struct error *err)
{
	if (each_index(transaction, index_await_lock, err) < 0)
		return -1;
	for (size_t at = 0, span; at < transaction->fields.len; at += span) {
		char *const *entry = transaction->fields.items + at;
		span = FIELDS;
		if (kind_of(entry) != TRANSACTION_INDEX &&
		    (is_plain_ref(entry) ? apply_refs(entry, &span, err) : apply_head_or_stash(entry, err)) < 0)
			return -1;
	}
	return each_index(transaction, index_apply, err);
}

void ref_transaction_refresh(const struct ref_transaction *transaction)
{
	AUTO(error) ignored = { 0 };
	each_index(transaction, index_refresh, &ignored);
}

int ref_transaction_revert(const struct ref_transaction *transaction, struct error *err)
{
	for (size_t at = transaction->fields.len, span; at > 0; at -= span) {
		char *const *entry = transaction->fields.items + at - FIELDS;
		span = FIELDS;
		if (kind_of(entry) == TRANSACTION_INDEX || !file_exists(AT_FDCWD, entry[DIRECTORY]))
			continue;
		if ((is_plain_ref(entry) ? revert_refs(transaction->fields.items, entry, &span, err)
					 : revert_head_or_stash(entry, err)) < 0)
			return -1;
	}
	if (each_index(transaction, index_revert, err) < 0)
		return -1;
	ref_transaction_refresh(transaction);
	return 0;
}

int ref_transaction_check_revert(const struct ref_transaction *transaction, struct error *err)
{
	for (size_t at = 0; at < transaction->fields.len; at += FIELDS) {
		char *const *entry = transaction->fields.items + at;
		bool checked_out = kind_of(entry) == TRANSACTION_HEAD ||
				   (kind_of(entry) == TRANSACTION_REF && text_after(entry[NAME], "refs/heads/"));
		if (!checked_out || !file_exists(AT_FDCWD, entry[DIRECTORY]))
			continue;
		AUTO(git) git = git_of(entry);
		AUTO_FREE char *value = present_value(&git, entry, err);
		if (!value)
			return -1;
		if (!streq(value, entry[NEW]) && !streq(value, entry[OLD]))
			return fail(err,
				    "%s has moved on in %s since that sync; take its commits back with git revert",
				    entry[NAME], *entry[TOP] ? entry[TOP] : entry[DIRECTORY]);
	}
	return each_index(transaction, index_await_lock, err);
}

int ref_transaction_was_reverted(const struct git *git, const char *ref, struct error *err)
{
	AUTO_FREE char *latest = NULL;
	if (git_ask(git, ARGV("log", "-1", "--walk-reflogs", "--format=%gs", ref, "--"), &latest, err) < 0)
		return -1;
	return same_text(latest, TRANSACTION_REVERTED);
}

#include "sync/files/sync.h"

#include <errno.h>
#include <time.h>

#include "base/escape.h"
#include "base/path.h"
#include "base/sys/clock.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "state/checksummed.h"
#include "state/hide_patterns.h"
#include "state/redacted.h"
#include "state/running.h"
#include "state/snapshots.h"
#include "sync/files/apply.h"
#include "sync/files/baseline_update.h"
#include "sync/files/normalize.h"
#include "sync/files/reset_entries.h"
#include "sync/files/scan.h"
#include "sync/files/undo_host.h"
#include "sync/files/undo_layer.h"

static int fail_journal(const struct workspace *workspace, struct error *err)
{
	return fail_errno(err, "cannot keep the journal in %s", workspace->sandbox->path);
}

static int fail_unreadable(const struct workspace *workspace, const char *name, struct error *err)
{
	AUTO_FREE char *path = path_join(workspace->sandbox->path, name);
	AUTO_FREE char *word = escape_shell(path);
	if (errno != EBADMSG)
		return fail_errno(err, "cannot read %s", path);
	(void)fail_as(err, EBADMSG, "%s is damaged, so that sync cannot be %s", path,
		      streq(name, JOURNAL_DONE) ? "undone" : "finished");
	return fail_advice(err,
			   "its old/ has the host's earlier files and its upper/ the sandbox's, and this sets it "
			   "aside: mv %s %s.damaged",
			   word, word);
}

static int enter_phase(struct journal *journal, enum phase phase, struct error *err)
{
	return journal_set_phase(journal, phase) < 0 ? fail_journal(journal->workspace, err) : 0;
}

static int write_steps(const struct journal *journal, struct error *err)
{
	if (journal_write_steps(journal) < 0)
		return fail_journal(journal->workspace, err);
	checksummed_add_sum(journal->dir, "ledger");
	return 0;
}

static bool holds_entries(const struct journal *journal, const char *name)
{
	AUTO_FD int dir = dir_open(journal->dir, name);
	return dir >= 0 && dir_is_empty(dir) == 0;
}

/* Like journal_load(), but fails if the steps or the phase are lost: recovery would then drop the saved files. */
static int load_and_verify(struct journal *journal, const struct workspace *workspace, const char *name)
{
	int found = journal_load(journal, workspace, name);
	if (found <= 0)
		return found;
	if (checksummed_check(journal->dir, "steps") < 0 || checksummed_check(journal->dir, "ledger") < 0 ||
	    reset_entries_check(journal) < 0)
		return -1;
	bool has_lost_phase = !file_exists(journal->dir, "phase") &&
			      (holds_entries(journal, "old") || holds_entries(journal, "upper"));
	errno = EBADMSG;
	return has_lost_phase ? -1 : 1;
}

/* Unlinking a saved entry changes the file's ctime, so the baseline is updated only afterwards. */
static int discard_journal(struct journal *journal, struct error *err)
{
	const struct workspace *workspace = journal->workspace;
	if (journal_drop_saved(journal) < 0 || baseline_update_restored_files(journal) < 0 ||
	    journal_remove(workspace->sandbox, JOURNAL_ACTIVE) < 0)
		return fail_journal(workspace, err);
	return 0;
}

/* Git runs only while the work tree holds the host's own files, so here the files are put back first. */
static int restore_host(struct journal *journal, enum phase next, struct error *err)
{
	AUTO(ref_transaction) transaction = { 0 };
	if (ref_transaction_load(&transaction, journal->dir) < 0)
		return fail_journal(journal->workspace, err);
	if (apply_clean_up(journal, err) < 0 || undo_host(journal, err) < 0 ||
	    ref_transaction_revert(&transaction, err) < 0 || apply_flush_host(journal, err) < 0)
		return -1;
	return enter_phase(journal, next, err);
}

static int roll_back(struct journal *journal, struct error *err)
{
	int result = journal->phase == PHASE_COMMITTING ? restore_host(journal, PHASE_STAGING, err)
							: apply_clean_up(journal, err);
	return result < 0 ? -1 : discard_journal(journal, err);
}

static int finish(const struct journal *journal, struct error *err)
{
	if (undo_store_save(journal, err) < 0)
		return -1;
	if (reset_entries_save(journal) < 0 || baseline_update_partial_steps(journal) < 0)
		return fail_journal(journal->workspace, err);
	if (normalize_layer(journal->workspace, &journal->steps, err) < 0)
		return -1;
	return snapshots_set_undo_label(journal->workspace->sandbox->dir, NULL) < 0 ||
			       journal_keep_for_undo(journal) < 0
		       ? fail_journal(journal->workspace, err)
		       : 0;
}

static int finish_undo(struct journal *journal, size_t *superseded, struct error *err)
{
	struct sandbox *sandbox = journal->workspace->sandbox;
	if (journal->phase == PHASE_UNDOING && restore_host(journal, PHASE_RESTORING, err) < 0)
		return -1;
	if (!sandbox_has_layer(sandbox) && sandbox_set_engine(sandbox, journal->engine, err) < 0)
		return -1;
	if (baseline_update_for_undo(journal) < 0)
		return fail_journal(journal->workspace, err);
	if (undo_store_restore(journal, superseded, err) < 0)
		return -1;
	if (reset_entries_restore(journal, superseded) < 0)
		return fail_journal(journal->workspace, err);
	return discard_journal(journal, err) < 0 ? -1 : normalize_layer(journal->workspace, &journal->steps, err);
}

int64_t sync_undo_size(const struct changes *changes, bool applying)
{
	uint64_t size = 0;
	vec_each(change, changes) {
		if (!change->chosen || size > INT64_MAX / 2)
			continue;
		size += S_ISREG(change->ours.mode) ? (uint64_t)change->ours.size / 2 : 0;
		size += S_ISREG(change->host.mode) && applying ? (uint64_t)change->host.size / 2 : 0;
	}
	return size > INT64_MAX / 2 ? INT64_MAX : (int64_t)size * 2;
}

static int begin(struct journal *journal, const struct workspace *workspace, const struct sync_request *sync,
		 enum phase phase, struct error *err)
{
	journal->whole = sync->whole;
	journal->disposable = sync->disposable;
	if (journal_begin(journal, workspace, sync->changes) < 0 || undo_layer_prepare(journal) < 0 ||
	    (phase == PHASE_DISCARDING && undo_layer_stage(journal) < 0) ||
	    reset_entries_prepare(journal, sync->reset) < 0 ||
	    (sync->transaction && ref_transaction_save(sync->transaction, journal->dir) < 0))
		return fail_journal(workspace, err);
	return write_steps(journal, err) < 0 ? -1 : enter_phase(journal, phase, err);
}

static int change_host(struct journal *journal, const struct ref_transaction *transaction, struct error *err)
{
	/* The steps are written again with the stat data of the staged entries, by which a rollback knows them. */
	if (apply_stage(journal, err) < 0 || write_steps(journal, err) < 0 || apply_flush_staged(journal, err) < 0)
		return -1;
	if (enter_phase(journal, PHASE_COMMITTING, err) < 0 ||
	    (transaction && ref_transaction_apply(transaction, err) < 0) || apply_commit(journal, err) < 0 ||
	    apply_flush_host(journal, err) < 0)
		return -1;
	struct timespec now;
	clock_gettime(CLOCK_REALTIME, &now);
	journal->applied = nanoseconds(now);
	return enter_phase(journal, PHASE_APPLIED, err);
}

static int apply_chosen(const struct workspace *workspace, const struct sync_request *sync, struct error *err)
{
	AUTO(journal) journal = JOURNAL_INIT;
	if (begin(&journal, workspace, sync, PHASE_STAGING, err) == 0 &&
	    change_host(&journal, sync->transaction, err) == 0 && finish(&journal, err) == 0) {
		stamp_await_tick(journal.applied); /* so that the user's next edit has a later ctime */
		return 0;
	}
	if (journal.phase == PHASE_APPLIED)
		return fail_context(err, "the changes were applied");

	AUTO(error) second = { 0 };
	if (roll_back(&journal, &second) < 0 && sync_was_cut_short(workspace->sandbox))
		report_warning(workspace->report, "%s; the next action rolls the sync back", second.text);
	return -1;
}

static bool changes_ignore_rules(const struct changes *changes)
{
	vec_each(change, changes)
		if (change->chosen &&
		    (streq(path_name(change->path), ".gitignore") || text_ends_with(change->path, "info/exclude")))
			return true;
	return false;
}

/* As internal steps they leave the layer, undoably, and the host's files stay. */
static void choose_spared_deletions(struct changes *changes, bool chosen)
{
	vec_each(change, changes)
		if (change->ignored_on_host)
			change->chosen = change->internal = chosen;
}

/* Once the host has lost the rule that spared a file, the next sync would delete it. So that deletion is dropped.
 */
int sync_apply(const struct workspace *workspace, const struct sync_request *sync, struct error *err)
{
	choose_spared_deletions(sync->changes, changes_ignore_rules(sync->changes));
	int result = apply_chosen(workspace, sync, err);
	choose_spared_deletions(sync->changes, false);
	return result;
}

int sync_discard(const struct workspace *workspace, const struct sync_request *sync, struct error *err)
{
	AUTO(journal) journal = JOURNAL_INIT;
	if (begin(&journal, workspace, sync, PHASE_DISCARDING, err) == 0)
		return finish(&journal, err);
	journal_remove(workspace->sandbox, JOURNAL_ACTIVE);
	return -1;
}

int sync_erase(const struct workspace *workspace, const struct strv *reset, struct error *err)
{
	const struct sandbox *sandbox = workspace->sandbox;
	if (dir_clear(workspace->upper) < 0 || reset_entries_erase(sandbox, reset) < 0 ||
	    journal_remove(sandbox, JOURNAL_ACTIVE) < 0 || journal_remove(sandbox, JOURNAL_DONE) < 0 ||
	    snapshots_set_undo_label(sandbox->dir, NULL) < 0)
		return fail_errno(err, "cannot empty %s", sandbox->path);
	return normalize_layer(workspace, NULL, err);
}

/* After an undo, both the patterns of then and those of now apply, and a hidden change could never be synced. */
static int check_hidden(const struct journal *journal, const struct strv *patterns, struct error *err)
{
	const struct sandbox *sandbox = journal->workspace->sandbox;
	AUTO(changes) pending = { 0 };
	if (patterns->len && scan_layer(journal->workspace, &pending, err) < 0)
		return -1;
	vec_each(change, &pending)
		if (hidden_covers(patterns, change->path, S_ISDIR(change_mode(change))))
			return fail(err, "%s was hidden then, and has a pending change now", change->path);
	vec_each(step, &journal->steps)
		if (hidden_covers(&sandbox->hidden, step->path, S_ISDIR(change_mode(step))))
			return fail(err, "it would change %s, which is hidden now", step->path);
	return 0;
}

static int check_running(const struct journal *journal, const struct strv *hidden, struct error *err)
{
	const struct sandbox *sandbox = journal->workspace->sandbox;
	if (!sandbox->original)
		return 0;
	if (reset_entries_exist(journal))
		return fail(err, "it also reset settings, which can only come back once the run has ended");
	vec_each(pattern, hidden)
		if (!strv_has(&sandbox->hidden, *pattern))
			return fail(err, "%s was hidden then, and can only be hidden again once the run has ended",
				    *pattern);

	/* An earlier run may have been passed secrets that this one is not, and only a start takes them out. */
	struct timespec start;
	struct stat phase = { 0 };
	AUTO(strv) withheld = { 0 };
	file_status(journal->dir, "phase", &phase);
	if (running_since(sandbox->original, &start) && clock_is_later(start, phase.st_mtim))
		file_read_list(sandbox->original->dir, REDACTED_PATHS, &withheld);
	vec_each(path, &withheld)
		if (changes_find(&journal->steps, *path))
			return fail(err, "%s may hold secrets, and can only come back once the run has ended",
				    *path);
	return 0;
}

int sync_list_undo(const struct workspace *workspace, struct changes *steps)
{
	AUTO(journal) journal = JOURNAL_INIT;
	int found = journal_load(&journal, workspace, JOURNAL_DONE);
	*steps = journal.steps;
	journal.steps = (struct changes){ 0 };
	return found;
}

int sync_reset_later(const struct workspace *workspace, const struct strv *reset, struct error *err)
{
	AUTO(journal) journal = JOURNAL_INIT;
	if (load_and_verify(&journal, workspace, JOURNAL_DONE) <= 0 || reset_entries_exist(&journal))
		return sync_discard(workspace, &(struct sync_request){ &(struct changes){ 0 }, .reset = reset },
				    err);
	return reset_entries_prepare(&journal, reset) < 0 || reset_entries_save(&journal) < 0
		       ? fail_journal(workspace, err)
		       : 0;
}

int sync_undo(const struct workspace *workspace, bool dry_run, struct sync_undo_result *result, struct error *err)
{
	AUTO(journal) journal = JOURNAL_INIT;
	int found = load_and_verify(&journal, workspace, JOURNAL_DONE);
	if (found <= 0)
		return found < 0 ? fail_unreadable(workspace, JOURNAL_DONE, err) : 0;
	result->found = true;
	result->was_applied = journal.phase == PHASE_APPLIED || journal.phase == PHASE_UNDOING;

	AUTO(ref_transaction) transaction = { 0 };
	AUTO(error) obstacle = { 0 };
	AUTO(strv) hidden = { 0 };
	if (ref_transaction_load(&transaction, journal.dir) < 0 || sandbox_read_hidden(journal.dir, &hidden) < 0)
		return fail_unreadable(workspace, JOURNAL_DONE, err);
	if (ref_transaction_check_revert(&transaction, &obstacle) < 0 ||
	    check_hidden(&journal, &hidden, &obstacle) < 0 || check_running(&journal, &hidden, &obstacle) < 0) {
		result->obstacle = take_ptr(&obstacle.text);
		return 0;
	}

	if (dry_run && result->was_applied)
		undo_host_predict(&journal);
	if (!dry_run) {
		if (journal_unshare(&journal) < 0)
			return fail_journal(workspace, err);
		if (enter_phase(&journal, result->was_applied ? PHASE_UNDOING : PHASE_RESTORING, err) < 0)
			return -1;
		if (journal_reopen(&journal) < 0)
			return fail_journal(workspace, err);
		if (finish_undo(&journal, &result->superseded, err) < 0)
			return -1;
		/* Removing the journal's links has changed the ctimes again. */
		ref_transaction_refresh(&transaction);
	}
	result->steps = journal.steps;
	journal.steps = (struct changes){ 0 };
	return 0;
}

void sync_undo_result_free(struct sync_undo_result *result)
{
	free(result->obstacle);
	changes_free(&result->steps);
}

bool sync_can_undo(const struct sandbox *sandbox)
{
	return sandbox->dir >= 0 && file_exists(sandbox->dir, JOURNAL_DONE);
}

bool sync_was_cut_short(const struct sandbox *sandbox)
{
	return sandbox->dir >= 0 && file_exists(sandbox->dir, JOURNAL_ACTIVE);
}

int sync_recover(const struct workspace *workspace, struct error *err)
{
	AUTO(journal) journal = JOURNAL_INIT;
	if (journal_empty_trash(workspace->sandbox) < 0)
		return fail_journal(workspace, err);
	int found = load_and_verify(&journal, workspace, JOURNAL_ACTIVE);
	if (found <= 0)
		return found < 0 ? fail_unreadable(workspace, JOURNAL_ACTIVE, err) : 0;

	size_t superseded;
	bool backwards = journal.phase <= PHASE_COMMITTING;
	bool undoing = journal.phase >= PHASE_UNDOING;
	int result = backwards ? roll_back(&journal, err)
		     : undoing ? finish_undo(&journal, &superseded, err)
			       : finish(&journal, err);
	if (result < 0)
		return fail_context(err, "an earlier sync was cut short");
	report_warning(workspace->report, "%s: an earlier %s was cut short, and has now been %s",
		       workspace->sandbox->label, undoing ? "undo" : "sync",
		       backwards ? "rolled back" : "finished");
	return 0;
}

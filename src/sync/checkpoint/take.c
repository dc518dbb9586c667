#include "sync/checkpoint/take.h"

#include <errno.h>
#include <string.h>

#include "base/alloc.h"
#include "base/path.h"
#include "base/sys/fd.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "sync/checkpoint/numbered.h"
#include "sync/files/merge_base.h"
#include "sync/files/three_way.h"
#include "sync/files/walk.h"
#include "sync/ignored/walk_rules.h"

struct listing {
	const struct workspace *workspace;
	struct ignored_choice choice;
	const struct take_hooks *hooks; /* or NULL */
	struct merge_base bases;
	struct walk_rules rules;
	struct manifest_entries *entries;
	const char *chosen; /* the latest ignored path that is listed with all that it holds */
};

static void listing_free(struct listing *listing)
{
	merge_base_free(&listing->bases);
	walk_rules_free(&listing->rules);
}

static bool is_chosen(const struct listing *listing, const char *path)
{
	struct ignored_choice choice = listing->choice;
	for (size_t i = 0; choice.paths && i < choice.paths->len; i++)
		if (path_within(path, choice.paths->items[i]) || path_within(choice.paths->items[i], path))
			return true;
	return choice.all || (choice.steps && changes_have_within(choice.steps, path));
}

static enum entry_kind kind_of(const struct node *node)
{
	if (node->entry != LAYER_PRESENT)
		return node->entry == LAYER_WHITEOUT ? ENTRY_WHITEOUT : ENTRY_COVERED;
	if (node->ours.dir < 0)
		return ENTRY_FILE;
	return node->opaque || node->stale_opaque ? ENTRY_OPAQUE : ENTRY_DIRECTORY;
}

static int enter(void *context, struct node *node)
{
	struct listing *listing = context;
	if (walk_is_hidden(listing->workspace, node) || walk_is_left_out(listing->workspace, node) ||
	    streq(node->path, STAGING_DIR))
		return WALK_SKIP;
	if (merge_base_find(&listing->bases, node) < 0)
		return -1;

	bool is_below_chosen = listing->chosen && path_within(node->path, listing->chosen);
	struct ignore_match match =
		is_below_chosen ? (struct ignore_match){ 0 } : walk_rules_visit(&listing->rules, node);
	bool chosen = match.pattern && is_chosen(listing, node->path);
	bool is_left_out = walk_is_too_deep(node) ||
			   (match.pattern && !chosen && !walk_rules_has_exception(&listing->rules, node, match));

	/* What --dirty=ignore has put there is no change either, and is not to give way to the host's version. */
	if ((is_left_out || node->base.from_head) && node->ours.dir < 0) {
		AUTO(merged_file) merged = { 0 };
		int outcome = three_way_compare(listing->workspace, node, &merged);
		/* An ignored file that was only touched is listed once the host has changed it, to give way. */
		bool is_outdated = outcome == OUTCOME_NONE && !node->base.from_head && !walk_is_too_deep(node) &&
				   S_ISREG(node->ours.stat.mode) && S_ISREG(node->base.stat.mode) &&
				   !stat_data_is_unchanged(&node->host.stat, &node->base.stat);
		if (outcome <= OUTCOME_NONE && !is_outdated)
			return outcome < 0 ? -1 : WALK_SKIP;
		is_left_out &= !is_outdated;
	}

	struct manifest_entry entry = { xstrdup(node->path), is_left_out ? ENTRY_LEFT_OUT : kind_of(node),
					node->ours.stat, .base = node->base };
	entry.base.recorded = !node->unseen;
	vec_push(listing->entries, entry);
	if (chosen)
		listing->chosen = entry.path;
	if (listing->hooks && !is_left_out && node->ours.dir >= 0)
		listing->hooks->on_directory(listing->hooks->data, node->ours.dir);
	return !is_left_out && (node->ours.dir >= 0 || node->host.dir >= 0) ? WALK_DESCEND : WALK_SKIP;
}

static int leave(void *context, struct node *node)
{
	return 0;
}

static int list_layer(const struct workspace *workspace, struct ignored_choice choice,
		      const struct take_hooks *hooks, struct manifest *manifest, struct error *err)
{
	AUTO(listing) listing = { workspace, choice, hooks, .rules = { workspace }, .entries = &manifest->entries };
	struct timespec now;
	clock_gettime(CLOCK_REALTIME_COARSE, &now);
	if (merge_base_open(&listing.bases, workspace) < 0)
		return baseline_fail(workspace->sandbox->path, err);
	manifest->time = nanoseconds(now);
	manifest->start = listing.bases.start;
	strv_extend(&manifest->hidden, &workspace->sandbox->hidden);
	if (hooks)
		hooks->on_directory(hooks->data, workspace->upper);
	return walk_layer(workspace, &(struct visitor){ enter, leave, &listing, "listing the changes" }, err);
}

int checkpoint_list_layer(const struct workspace *workspace, struct ignored_choice choice,
			  struct manifest *manifest, struct error *err)
{
	return list_layer(workspace, choice, NULL, manifest, err);
}

static bool has_vanished(void)
{
	return errno == ENOENT || errno == ENOTDIR || errno == ELOOP || errno == EINVAL || errno == ESTALE;
}

/* An entry that has gone since it was listed is dropped. */
static int store_entries(const struct workspace *workspace, struct store *store, int root,
			 struct manifest_entries *entries)
{
	AUTO(cursor) cursor = CURSOR(root);
	size_t kept = 0;
	int failure = 0;
	vec_each(entry, entries) {
		progress_step(workspace->report);
		bool has_contents = !failure && (entry->kind == ENTRY_FILE || entry->kind == ENTRY_RECORD);
		int dir = has_contents ? cursor_parent(&cursor, entry->path, false) : -1;
		int whole = !has_contents ? 1
			    : dir < 0     ? -1
					  : store_add(store, workspace->owner, dir, path_name(entry->path), entry);
		if (whole < 0 && has_vanished()) {
			free(entry->path);
			continue;
		}
		if (whole < 0 ||
		    baseline_link_content_to(workspace->sandbox->dir, &entry->base.digest, store->files) < 0)
			failure = errno;
		if (!whole && entry->kind == ENTRY_FILE)
			entry->kind = ENTRY_UNFINISHED;
		entries->items[kept++] = *entry;
	}
	entries->len = kept;
	errno = failure;
	return failure ? -1 : 0;
}

static void list_record(int sandbox, const char *path, struct manifest_entries *records)
{
	struct stat status;
	if (file_status(sandbox, path, &status) == 0 && S_ISREG(status.st_mode))
		vec_push(records, (struct manifest_entry){ xstrdup(path), ENTRY_RECORD, stat_data_of(&status) });
}

/* The files in these directories are named by a hash. Any other is a draft. */
static void list_records(int sandbox, struct manifest_entries *records)
{
	list_record(sandbox, "imports", records);
	list_record(sandbox, POSITION, records);
	for (const char *const *member = ARGV("index-bases", "ref-bases"); *member; member++) {
		AUTO(strv) names = { 0 };
		AUTO_FD int dir = dir_open(sandbox, *member);
		if (dir >= 0)
			dir_list(dir, &names);
		vec_each(name, &names) {
			AUTO_FREE char *path = path_join(*member, *name);
			if (!(*name)[strspn(*name, "0123456789abcdef")])
				list_record(sandbox, path, records);
		}
	}
}

/* Whether a later listing is the same, but for what was being written. With only_git, in git's directories. */
static bool stood_still(const struct sandbox *sandbox, const struct manifest_entries *stored,
			const struct manifest_entries *later, bool only_git)
{
	for (size_t i = 0, j = 0;; i++, j++) {
		while (only_git && i < stored->len && !sandbox_is_git_path(sandbox, stored->items[i].path))
			i++;
		while (only_git && j < later->len && !sandbox_is_git_path(sandbox, later->items[j].path))
			j++;
		if (i == stored->len || j == later->len)
			return i == stored->len && j == later->len;

		const struct manifest_entry *old = &stored->items[i];
		const struct manifest_entry *new = &later->items[j];
		bool counts = old->kind == ENTRY_FILE ||
			      (old->kind == ENTRY_UNFINISHED && sandbox_is_git_path(sandbox, old->path));
		if (!streq(old->path, new->path) || !same_type(old->stat.mode, new->stat.mode) ||
		    (counts && !stat_data_is_unchanged(&old->stat, &new->stat)))
			return false;
	}
}

static int take_layer(const struct pending *layer, struct store *store, struct ignored_choice choice,
		      const struct take_hooks *hooks, struct manifest *manifest, struct error *err)
{
	enum { PASSES = 3, PASSES_FOR_GIT = 20 };
	const struct workspace *workspace = &layer->workspace;
	const struct sandbox *sandbox = workspace->sandbox;
	if (list_layer(workspace, choice, hooks, manifest, err) < 0)
		return -1;

	for (int pass = 1;; pass++) {
		if (hooks && hooks->on_listing(hooks->data, layer, manifest, err) < 0)
			return -1;
		list_records(sandbox->dir, &manifest->records);
		progress_begin(workspace->report, "taking a checkpoint");
		bool is_stored = store_entries(workspace, store, workspace->upper, &manifest->entries) == 0 &&
				 store_entries(workspace, store, sandbox->dir, &manifest->records) == 0;
		if (!is_stored)
			error_set_errno(err, "cannot take a checkpoint in %s", sandbox->path);
		progress_end(workspace->report);
		if (!is_stored || !manifest->start || pass == PASSES_FOR_GIT)
			return is_stored ? 0 : -1;

		AUTO(manifest) later = { 0 };
		if (list_layer(workspace, choice, hooks, &later, err) < 0)
			return -1;
		if (stood_still(sandbox, &manifest->entries, &later.entries, pass >= PASSES))
			return 0;
		struct manifest earlier = *manifest;
		*manifest = later;
		later = earlier;
	}
}

int checkpoint_take_with(const struct project *project, struct store *store, struct ignored_choice choice,
			 const struct take_hooks *hooks, struct checkpoint *checkpoint, struct error *err)
{
	int result = 0;
	project_each_layer(layer, project)
		if (result == 0 && layer->workspace.upper >= 0)
			result = take_layer(layer, store, choice, hooks,
					    checkpoint_layer(checkpoint, project, layer), err);
	if (store->added)
		count_write(store, COUNT_ADDED, count_read(store, COUNT_ADDED) + store->added);
	store->added = 0;
	return result;
}

int checkpoint_take(const struct project *project, struct store *store, struct ignored_choice choice,
		    struct checkpoint *checkpoint, struct error *err)
{
	return checkpoint_take_with(project, store, choice, NULL, checkpoint, err);
}

#include "cmd/ui/hunks.h"

#include "cmd/ui/diff_sides.h"
#include "sync/files/baseline.h"

struct parts {
	const struct view *view;
	struct report *report;
	struct version old;
	struct version new;
	struct buf base;
	struct hunks hunks;
	VEC(bool) chosen;
	bool mode_chosen;
	enum answer last;
};

static void parts_free(struct parts *parts)
{
	version_free(&parts->old);
	version_free(&parts->new);
	buf_free(&parts->base);
	hunks_free(&parts->hunks);
	free(parts->chosen.items);
}

/* The rest of the file stays pending by a merge against the base, so without one it cannot be taken apart. */
static bool load_base(const struct pending *pending, const struct change *change, struct parts *parts)
{
	if (change->host_is_base) {
		buf_add(&parts->base, buf_text(&parts->old.bytes), parts->old.bytes.len);
		struct digest digest = content_digest(&parts->base);
		AUTO(buf) kept = { 0 };
		return baseline_load_content(pending->sandbox.dir, &digest, &kept) == 0;
	}
	return version_load_base(pending, change, &parts->base);
}

/* 1 if the change has parts to choose from, else 0. */
static int load(const struct pending *pending, const struct change *change, struct parts *parts, struct error *err)
{
	if (!S_ISREG(change->host.mode) || !S_ISREG(change->ours.mode) || change->conflict || change->has_secrets)
		return 0;
	AUTO(versions) versions = versions_of(pending);
	int found = versions_load_old(&versions, change, &parts->old, err);
	if (found > 0)
		found = versions_load_new(&versions, change, &parts->new, err);
	if (found <= 0)
		return found;
	if (!version_is_text(&parts->old) || !version_is_text(&parts->new) || !load_base(pending, change, parts))
		return 0;
	return textdiff_compare(&parts->old.bytes, &parts->new.bytes, &parts->hunks, err) < 0
		       ? -1
		       : parts->hunks.len > 0;
}

static bool changes_mode(const struct change *change)
{
	return synced_mode(change->host.mode) != change->ours.mode;
}

static enum answer ask(const struct parts *parts, const char *object, bool can_split)
{
	return question_ask(&(struct question){ parts->view, parts->report, "Apply", object, "of this file",
						can_split, false });
}

static void ask_mode(struct parts *parts, const struct change *change)
{
	AUTO_FREE char *object = xasprintf("the change of mode from %o to %o",
					   synced_mode(change->host.mode) & ALLPERMS, change->ours.mode & ALLPERMS);
	do
		parts->last = ask(parts, object, false);
	while (parts->last == ANSWER_SHOW);
	parts->mode_chosen = answer_accepts(parts->last);
}

static void split(struct parts *parts, size_t index)
{
	size_t count = 1;
	while (textdiff_split(&parts->hunks, index + count - 1))
		count++;
	view_printf(parts->view, STYLE_BOLD, "Split into %zu hunks.", count);
	view_end_line(parts->view);
}

static void ask_hunk(struct parts *parts, size_t index)
{
	do {
		patch_print_hunk(&(struct patch_out){ parts->view, PATCH_READABLE }, &parts->hunks.items[index]);
		AUTO_FREE char *object = xasprintf("this hunk (%zu/%zu)", index + 1, parts->hunks.len);
		parts->last = ask(parts, object, textdiff_can_split(&parts->hunks.items[index]));
		if (parts->last == ANSWER_SPLIT)
			split(parts, index);
	} while (parts->last == ANSWER_SPLIT || parts->last == ANSWER_SHOW);
}

/* Returns how many hunks were chosen. */
static size_t ask_all(struct parts *parts, const struct change *change)
{
	size_t count = 0;
	parts->last = ANSWER_NO;
	parts->chosen.len = 0;
	if (changes_mode(change))
		ask_mode(parts, change);
	for (size_t i = 0; i < parts->hunks.len; i++) {
		if (!answer_stands(parts->last))
			ask_hunk(parts, i);
		vec_push(&parts->chosen, answer_accepts(parts->last));
		count += answer_accepts(parts->last);
	}
	return count;
}

/* 1 if, with content on the host, the next sync would bring exactly the rest. Repeated lines can defeat that. */
static int leaves_the_rest(const struct pending *pending, const struct change *change, const struct parts *parts,
			   const struct buf *content, struct error *err)
{
	struct change unmerged = *change;
	unmerged.content = NULL;
	AUTO(versions) versions = versions_of(pending);
	AUTO(version) layer = VERSION_INIT;
	AUTO(buf) merged = { 0 };
	int result = versions_load_new(&versions, &unmerged, &layer, err);
	if (result > 0)
		result = textdiff_merge(&parts->base, content, &layer.bytes, &merged, err);
	return result <= 0 ? result : buf_equal(&merged, &parts->new.bytes);
}

int hunks_choose(const struct view *view, const struct pending *pending, struct change *change, bool *quit,
		 struct error *err)
{
	AUTO(parts)
	parts = { .view = view, .report = pending->workspace.report, .old = VERSION_INIT, .new = VERSION_INIT };
	int offered = load(pending, change, &parts, err);
	if (offered <= 0)
		return offered < 0 ? -1 : PARTS_NOT_OFFERED;

	size_t count = ask_all(&parts, change);
	*quit = parts.last == ANSWER_QUIT;
	if (!count && !parts.mode_chosen)
		return PARTS_NONE;
	if (count == parts.hunks.len && parts.mode_chosen == changes_mode(change))
		return PARTS_TAKEN;

	AUTO(buf) content = { 0 };
	textdiff_apply(&parts.old.bytes, &parts.hunks, parts.chosen.items, &content);
	int merges = leaves_the_rest(pending, change, &parts, &content, err);
	if (merges == 0)
		report_warning(
			pending->workspace.report,
			"%s: the other hunks would conflict with these, so all of it stays pending; apply it whole",
			change->path);
	if (merges <= 0)
		return merges < 0 ? -1 : PARTS_NONE;
	change_set_content(change, &content);
	change->partial = true;
	if (!parts.mode_chosen)
		change->ours.mode = synced_mode(change->host.mode);
	return PARTS_TAKEN;
}

#include "cmd/ui/diff.h"

#include <errno.h>

#include "base/path.h"
#include "cmd/ui/change_list.h"
#include "cmd/ui/diff_sides.h"

/* A NUL byte does not stop a shell, so it must not keep a held script from being read. */
enum { HELD_AS_TEXT_LIMIT = 256 << 10 };

/* What becomes of a change in a patch. */
enum placement {
	IN_PATCH,
	IN_RENAME,        /* a deletion that a rename stands for */
	COMMENT_BAD_PATH, /* this and the next would make git apply fail, so they go into comments */
	COMMENT_BLOCKED,
};

struct differ {
	struct versions versions;
	const struct changes *changes;
	const char *prefix;
	struct patch_out out;
	struct stat_rows *rows;    /* if set, files are counted here and not printed */
	unsigned char *placements; /* one for each change; NULL if every file is to be spelled out */
};

static void differ_free(struct differ *differ)
{
	versions_free(&differ->versions);
	free(differ->placements);
}

static enum placement placement_of(const struct differ *differ, const struct change *change)
{
	return differ->placements ? differ->placements[change - differ->changes->items] : IN_PATCH;
}

static bool is_in_patch(const struct differ *differ, const struct change *change)
{
	return change_is_shown(change) && placement_of(differ, change) < COMMENT_BAD_PATH;
}

static bool is_special(mode_t mode)
{
	return mode && !has_contents(mode) && !S_ISDIR(mode);
}

/* git makes and removes a directory only with the files in it. */
static bool is_bare_directory(const struct changes *changes, const struct change *change)
{
	return (S_ISDIR(change->host.mode) || S_ISDIR(change->ours.mode)) && !change->container &&
	       changes_skip_below(changes, change) == change + 1;
}

static bool has_bad_path(const struct differ *differ, const struct change *change)
{
	AUTO_FREE char *path = path_join(differ->prefix, change->path);
	return (has_contents(change->host.mode) && !patch_can_carry(path, change->host.mode)) ||
	       (has_contents(change->ours.mode) && !patch_can_carry(path, change->ours.mode));
}

/* Whether git apply would leave something of the host's standing at the path. */
static bool stays_occupied(const struct differ *differ, const struct change *change)
{
	if (!S_ISDIR(change->host.mode))
		return is_special(change->host.mode) || !change_is_shown(change) || has_bad_path(differ, change);
	const struct change *end = changes_skip_below(differ->changes, change);
	for (const struct change *below = change + 1; below < end; below++)
		if (S_ISDIR(below->host.mode) ? is_bare_directory(differ->changes, below)
					      : stays_occupied(differ, below))
			return true;
	return false;
}

/* A held file is spelled out wherever it came from. */
static const struct change *rename_source(const struct differ *differ, const struct change *change)
{
	if (!differ->placements || !change->moved_from || change->held || !has_contents(change->ours.mode))
		return NULL;
	const struct change *source = changes_find(differ->changes, change->moved_from);
	return source && is_in_patch(differ, source) && is_in_patch(differ, change) ? source : NULL;
}

static void decide_placements(struct differ *differ)
{
	const struct changes *changes = differ->changes;
	const struct change *blocked_until = changes->items;
	differ->placements = xcalloc(changes->len + 1, 1);
	vec_each(change, changes) {
		if (change >= blocked_until && change_status(change) == STATUS_TYPECHANGE &&
		    stays_occupied(differ, change))
			blocked_until = changes_skip_below(changes, change);
		if (has_bad_path(differ, change))
			differ->placements[change - changes->items] = COMMENT_BAD_PATH;
		else if (change < blocked_until && has_contents(change->ours.mode))
			differ->placements[change - changes->items] = COMMENT_BLOCKED;
	}
	vec_each(change, changes) {
		const struct change *source = rename_source(differ, change);
		if (source)
			differ->placements[source - changes->items] = IN_RENAME;
	}
}

static struct differ differ_for(const struct pending *pending, const char *prefix)
{
	return (struct differ){ .versions = versions_of(pending), .changes = &pending->changes, .prefix = prefix };
}

static int fail_reading(const struct change *change, struct error *err)
{
	if (errno == ESTALE)
		return fail(err, "%s changed while it was read; try again once the run has ended", change->path);
	return fail_errno(err, "cannot read %s", change->path);
}

static const char *refusal_of(const struct change *change)
{
	return change->conflict ? "conflict" : change->held ? "held" : change->waiting ? "waiting" : NULL;
}

static void emit(struct differ *differ, const struct change *change, const char *refusal,
		 const struct file_patch *patch)
{
	if (differ->rows)
		stat_add(differ->rows, change, differ->prefix, patch, refusal);
	else
		patch_print_file(&differ->out, patch);
}

static bool reads_as_text(const struct differ *differ, const struct change *change, const struct version *version)
{
	bool for_person = !differ->rows && differ->out.form != PATCH_EXACT;
	return version_is_text(version) || (for_person && change->held && version->size <= HELD_AS_TEXT_LIMIT);
}

static int print_binary(const struct change *change, const struct version *version, FILE *out, struct error *err)
{
	AUTO(binary_patch) literal = { 0 };
	if (binary_patch_begin(&literal, out, version->size, err) < 0)
		return -1;
	return version_print_literal(version, &literal) < 0 ? fail_reading(change, err) : 0;
}

static int compare(struct differ *differ, const struct change *change, const struct version *old,
		   const struct version *new, struct error *err)
{
	AUTO_FREE char *path = path_join(differ->prefix, change->path);
	AUTO(file_patch)
	patch = { .old = { path, old->mode, old->size, "" }, .new = { path, new->mode, new->size, "" } };
	int same = version_same(old, new);
	if (same < 0)
		return fail_reading(change, err);
	if (same && !differ->rows && patch_mode(old->mode) == patch_mode(new->mode))
		return 0;

	patch.differs = !same;
	patch.binary = !same && !(reads_as_text(differ, change, old) && reads_as_text(differ, change, new));
	bool payload = patch.binary && !differ->rows && differ->out.form == PATCH_EXACT;
	bool named = payload || (!same && !patch.binary && !differ->rows);
	if (named && (version_name(old, &patch.old) < 0 || version_name(new, &patch.new) < 0))
		return fail_reading(change, err);
	if (!same && !patch.binary && textdiff_compare(&old->bytes, &new->bytes, &patch.hunks, err) < 0)
		return -1;

	emit(differ, change, refusal_of(change), &patch);
	/* The second payload is for git apply --reverse. */
	FILE *out = payload ? differ->out.view->out : NULL;
	if (payload && (print_binary(change, new, out, err) < 0 || print_binary(change, old, out, err) < 0))
		return -1;
	return 0;
}

static void emit_rename(struct differ *differ, const struct change *source, const struct change *change)
{
	AUTO_FREE char *from = path_join(differ->prefix, source->path);
	AUTO_FREE char *to = path_join(differ->prefix, change->path);
	struct file_patch patch = { .old = { .path = from, .mode = source->host.mode },
				    .new = { .path = to, .mode = change->ours.mode } };
	emit(differ, change, refusal_of(refusal_of(change) ? change : source), &patch);
}

static int diff_change(struct differ *differ, const struct change *change, struct error *err)
{
	if (placement_of(differ, change) == IN_RENAME)
		return 0;
	const struct change *source = rename_source(differ, change);
	if (source) {
		emit_rename(differ, source, change);
		return 0;
	}

	AUTO(version) old = VERSION_INIT;
	AUTO(version) new = VERSION_INIT;
	int found = versions_load_old(&differ->versions, change, &old, err);
	if (found > 0)
		found = versions_load_new(&differ->versions, change, &new, err);
	if (found <= 0 || (!old.mode && !new.mode))
		return found < 0 ? -1 : 0;
	if (!old.mode || !new.mode || same_type(old.mode, new.mode) || differ->rows)
		return compare(differ, change, &old, &new, err);

	/* git knows a change of type only as a deletion and an addition. */
	const struct version none = VERSION_INIT;
	return compare(differ, change, &old, &none, err) < 0 ? -1 : compare(differ, change, &none, &new, err);
}

/* Of a mode, git records only whether a file is executable. */
static bool mode_is_lost(const struct change *change)
{
	mode_t flipped = synced_mode(change->host.mode ^ change->ours.mode) & ALLPERMS;
	if (change_status(change) != STATUS_MODIFIED || !flipped)
		return false;
	return !S_ISREG(change->ours.mode) || (flipped & ~(mode_t)0111) || !(flipped & S_IXUSR);
}

/* What the patch cannot say of a change; or NULL. */
static const char *omission(const struct differ *differ, const struct change *change)
{
	if (placement_of(differ, change) == COMMENT_BAD_PATH)
		return "git does not take this path";
	if (placement_of(differ, change) == COMMENT_BLOCKED)
		return "git cannot remove what stands in its way";
	if (is_special(change->host.mode) || is_special(change->ours.mode))
		return "git has no fifos, sockets or devices";
	if (mode_is_lost(change))
		return "git has no such change of mode";
	return is_bare_directory(differ->changes, change) ? "git has no empty directories" : NULL;
}

int diff_print_notes(const struct view *view, const struct pending *pending, const char *prefix, struct error *err)
{
	AUTO(differ) differ = differ_for(pending, prefix);
	decide_placements(&differ);
	differ.out = (struct patch_out){ view, PATCH_COMMENTED };
	vec_each(change, &pending->changes) {
		if (!change_is_shown(change) || ferror(view->out))
			continue;
		const char *missing = omission(&differ, change);
		if (!missing && !refusal_of(change) && !change->leads_out)
			continue;
		patch_begin_comment(view);
		list_change(view, &pending->changes, change, prefix, false);
		if (missing || refusal_of(change)) {
			patch_begin_comment(view);
			view_printf(view, STYLE_FAINT, "  %s%s", missing ? "not applied by this patch: " : "",
				    missing ? missing : "--sync-out leaves it pending, but this patch applies it");
			view_end_line(view);
		}
		if (!is_in_patch(&differ, change) && diff_change(&differ, change, err) < 0)
			return -1;
	}
	return 0;
}

int diff_print(const struct patch_out *out, const struct pending *pending, const char *prefix, struct error *err)
{
	AUTO(differ) differ = differ_for(pending, prefix);
	decide_placements(&differ);
	differ.out = *out;
	vec_each(change, &pending->changes)
		if (is_in_patch(&differ, change) && !ferror(out->view->out) &&
		    diff_change(&differ, change, err) < 0)
			return -1;
	return 0;
}

int diff_print_change(const struct view *view, const struct pending *pending, const struct change *change,
		      struct error *err)
{
	AUTO(differ) differ = differ_for(pending, "");
	differ.out = (struct patch_out){ view, PATCH_READABLE };
	for (const struct change *end = changes_skip_below(&pending->changes, change); change < end; change++)
		if (change_is_shown(change) && diff_change(&differ, change, err) < 0)
			return -1;
	return 0;
}

/* What has no lines still gets a row, so that nothing pending goes unmentioned. */
static void count_without_contents(struct differ *differ, const struct change *change)
{
	if (has_contents(change->host.mode) || has_contents(change->ours.mode) || !omission(differ, change))
		return;
	emit(differ, change, refusal_of(change),
	     &(struct file_patch){ .old.path = change->path, .new.path = change->path });
}

int diff_count(struct stat_rows *rows, const struct pending *pending, const char *prefix, struct error *err)
{
	AUTO(differ) differ = differ_for(pending, prefix);
	decide_placements(&differ);
	differ.rows = rows;
	vec_each(change, &pending->changes) {
		if (!change_is_shown(change))
			continue;
		count_without_contents(&differ, change);
		if (diff_change(&differ, change, err) < 0)
			return -1;
	}
	return 0;
}

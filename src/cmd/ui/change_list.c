#include "cmd/ui/change_list.h"

#include "base/escape.h"
#include "base/path.h"
#include "base/text.h"

/* A deleted directory is spelled out up to this many entries, since each is something that the user had. */
enum { DELETIONS_SPELLED_OUT = 20 };

static bool is_listed(const struct change *change, enum listing listing)
{
	if (!change_is_shown(change))
		return false;
	return listing == LIST_ALL || (listing == LIST_CHOSEN ? change->chosen : change_is_refused(change));
}

/* A deleted directory that stays for the host's ignored files still gets the line for all else in it. */
static bool lists_contents(const struct changes *changes, const struct change *change, enum listing listing)
{
	const struct change *end = change->ignored ? changes_skip_below(changes, change) : change;
	size_t listed = 0;
	for (const struct change *below = change + 1; below < end; below++)
		listed += is_listed(below, listing);
	return listed > DELETIONS_SPELLED_OUT;
}

static bool needs_own_line(const struct change *change, const struct change *above)
{
	return (change->held && !(above->held && streq(change->held, above->held))) || change->leads_out ||
	       (change->conflict && !above->conflict) || (change->waiting && !above->waiting);
}

static bool stands_for_contents(const struct changes *changes, const struct change *change)
{
	if (change_makes_directory(change))
		return !change->container && !change->whole;
	return change_removes_directory(change) &&
	       (change->moved_away || changes_skip_below(changes, change) - change > DELETIONS_SPELLED_OUT);
}

static void add_count(const struct view *view, const struct changes *changes, const struct change *change)
{
	size_t files = 0;
	const struct change *end = changes_skip_below(changes, change);
	for (const struct change *below = change + 1; below < end; below++)
		files += change_is_shown(below) && !S_ISDIR(change_mode(below));
	view_printf(view, STYLE_FAINT, " (%zu file%s)", files, plural(files));
}

static void add_remarks(const struct view *view, const struct change *change)
{
	mode_t was = synced_mode(change->host.mode) & ALLPERMS;
	mode_t now = change->ours.mode & ALLPERMS;
	if (change_status(change) == STATUS_MODIFIED && was != now)
		view_printf(view, STYLE_FAINT, " (mode %o -> %o)", was, now);
	if (change->moved_from) {
		AUTO_FREE char *source = escape_path(change->moved_from);
		view_printf(view, STYLE_CYAN, " (renamed from %s)", source);
	}
	if (change->merged && !change->only_ours)
		view_printf(view, STYLE_CYAN, " (merged with the host's edit)");
	if (change->partial)
		view_printf(view, STYLE_CYAN, " (in part)");
	if (change->leads_out)
		view_printf(view, STYLE_YELLOW, " (symlink that leads outside the project)");
	if (change->conflict)
		view_printf(view, STYLE_RED, " (conflict: the host changed it too)");
	if (change->held)
		view_printf(view, STYLE_RED, " (held: %s)", change->held);
	if (change->waiting)
		view_printf(view, STYLE_YELLOW, " (waiting: %s)", change->waiting);
}

void list_change(const struct view *view, const struct changes *changes, const struct change *change,
		 const char *prefix, bool whole)
{
	static const enum style styles[] = { STYLE_GREEN, STYLE_YELLOW, STYLE_RED, STYLE_MAGENTA };
	enum status status = change_status(change);
	AUTO_FREE char *path = path_join(prefix, change->path);
	AUTO_FREE char *safe = escape_path(path);
	view_printf(view, styles[status], "%c %s%s", "AMDT"[status], safe, S_ISDIR(change_mode(change)) ? "/" : "");
	if (whole)
		add_count(view, changes, change);
	add_remarks(view, change);
	view_end_line(view);
}

void list_changes(const struct view *view, const struct changes *changes, const char *prefix, enum listing listing)
{
	const struct change *above = NULL;
	const struct change *last = NULL; /* the latest to get a line, which may be a held directory within that */
	vec_each(change, changes) {
		if (above && !path_within(change->path, above->path))
			above = NULL;
		const struct change *nearest =
			above && last->held && path_within(change->path, last->path) ? last : above;
		if (above ? !is_listed(change, listing) || !needs_own_line(change, nearest)
			  : !is_listed(change, listing) && !lists_contents(changes, change, listing))
			continue;
		bool whole = !above && stands_for_contents(changes, change);
		list_change(view, changes, change, prefix, whole);
		last = nearest != above ? nearest : change;
		if (whole)
			above = change;
	}
}

#include "cmd/project/reset.h"

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "base/words.h"
#include "run/agent/state_kinds.h"
#include "state/kept.h"
#include "state/session.h"
#include "sync/files/reset_entries.h"
#include "sync/files/sync.h"

#define ASIDE "settings.kept"
#define DUE "reset-due"

/* Relative to the sandbox's directory. */
static void list_sessions(const struct context *context, const struct sandbox *sandbox, struct strv *sessions)
{
	AUTO(strv) shared = { 0 };
	if (sandbox->dir < 0)
		return;
	sessions_with_member(&context->state, path_name(sandbox->path), &shared);
	strv_add(sessions, "");
	vec_each(name, &shared)
		strv_take(sessions, path_join("..", *name));
}

void reset_scan(struct reset *reset, struct context *context, const struct sandbox *sandbox, bool is_forced)
{
	AUTO(strv) sessions = { 0 };
	AUTO(strv) kept = { 0 };
	/* A run may have closed a directory to keep what is in it. */
	owner_override_modes(&context->owner);
	list_sessions(context, sandbox, &sessions);
	vec_each(session, &sessions) {
		AUTO(stored_state) stored = { 0 };
		AUTO_FREE char *dir = path_join(sandbox->path, *session);
		stored_state_scan(&stored, context->user, dir);
		vec_each(path, &stored.resettable) {
			*(text_ends_with(*path, "/upper") ? &reset->has_overlays : &reset->has_settings) = true;
			strv_take(&reset->paths, path_join(*session, *path));
		}
	}

	kept_list(sandbox->dir, &kept);
	reset->kept = kept.len;
	reset->is_forced = is_forced;
	reset->takes_kept = kept.len && reset->is_forced;
	for (size_t i = 0; reset->takes_kept && i < kept.len; i++)
		strv_take(&reset->paths, path_join(KEPT "/" KEPT_FILES, kept.items[i] + 1));
}

static int move_below(const struct sandbox *sandbox, const char *entry, const char *home, const char *aside)
{
	AUTO_FREE char *parent = path_parent(entry);
	AUTO_FREE char *below = path_join(path_name(aside), path_below(parent, home));
	AUTO_FD int from = kept_open(sandbox->dir, parent);
	AUTO_FD int top = from < 0 ? -1 : kept_open(sandbox->dir, home);
	AUTO_FD int to = top < 0 ? -1 : dir_walk(top, below, true);
	return to < 0 ? -1 : rename_to_vacant(from, path_name(entry), to, path_name(entry));
}

int reset_move_settings(const struct reset *reset, const struct context *context, const struct sandbox *sandbox,
			struct error *err)
{
	const char *home = context->user->real_home;
	bool dry_run = context->policy->dry_run;
	AUTO(strv) entries = { 0 };
	if (reset->kept && !reset->takes_kept)
		kept_list_settings(sandbox->dir, home, &entries);
	AUTO_FREE char *aside = path_join(home, ASIDE);
	for (unsigned number = 2; entries.len && kept_type(sandbox->dir, aside); number++)
		replace_text(&aside, xasprintf("%s/" ASIDE "-%u", home, number));
	vec_each(entry, &entries) {
		if (!dry_run && move_below(sandbox, *entry, home, aside) < 0)
			return fail_errno(err, "cannot move %s away from the home's settings", *entry);
		report_note(context->report, "%s %s to %s/%s in the sandbox, away from the home's settings",
			    dry_run ? "would move" : "moved", *entry, aside, path_below(*entry, home));
	}
	return 0;
}

bool reset_report(const struct reset *reset, const struct context *context, const struct sandbox *sandbox)
{
	bool dry_run = context->policy->dry_run;
	AUTO(strv) things = { 0 };
	if (reset->has_overlays)
		strv_add(&things, "the overlay mounts");
	if (reset->has_settings)
		strv_add(&things, "the agents' settings");
	if (reset->takes_kept)
		strv_add(&things, "the work beside the project");
	AUTO_FREE char *all = words_join(&things, " and ");
	if (things.len)
		report_note(context->report, "%s %s in %s%s", dry_run ? "would reset" : "reset", all,
			    sandbox->label, !dry_run && sync_can_undo(sandbox) ? "; --undo reverses that" : "");
	if (reset->kept && !reset->takes_kept)
		report_note(context->report, "%zu entr%s beside the project stay%s in %s; --force discards %s too",
			    reset->kept, reset->kept == 1 ? "y" : "ies", reset->kept == 1 ? "s" : "",
			    sandbox->label, reset->kept == 1 ? "it" : "them");
	return things.len;
}

void reset_free(struct reset *reset)
{
	strv_free(&reset->paths);
}

void reset_drop_copies(const struct context *context, const struct sandbox *sandbox)
{
	AUTO(strv) sessions = { 0 };
	list_sessions(context, sandbox, &sessions);
	vec_each(session, &sessions) {
		AUTO(stored_state) stored = { 0 };
		AUTO_FREE char *dir = path_join(sandbox->path, *session);
		stored_state_scan(&stored, context->user, dir);
		vec_each(path, &stored.copies)
			replace_text(path, path_join(*session, *path));
		reset_entries_erase(sandbox, &stored.copies);
	}
}

int reset_put_off(const struct context *context, const struct sandbox *sandbox, struct error *err)
{
	if (file_replace(sandbox->dir, DUE, "", 0, true) < 0)
		return fail_errno(err, "cannot write %s/" DUE, sandbox->path);
	report_note(context->report, "the agents' settings and the overlay mounts will be reset when the run ends");
	return 0;
}

void reset_call_off(const struct sandbox *sandbox)
{
	file_remove(sandbox->dir, DUE);
}

int reset_if_due(struct context *context, const struct project *project, struct error *err)
{
	const struct sandbox *sandbox = &project->files.sandbox;
	if (!file_exists(sandbox->dir, DUE))
		return 0;
	AUTO(reset) reset = { 0 };
	reset_scan(&reset, context, sandbox, false);
	if ((reset.paths.len && sync_reset_later(&project->files.workspace, &reset.paths, err) < 0) ||
	    reset_move_settings(&reset, context, sandbox, err) < 0)
		return -1;
	reset.kept = 0;
	reset_report(&reset, context, sandbox);
	reset_call_off(sandbox);
	return 0;
}

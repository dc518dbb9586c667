#include "cmd/tool/difftool.h"

#include "base/escape.h"
#include "base/path.h"
#include "base/sys/file.h"
#include "base/text.h"
#include "cmd/ui/diff_sides.h"
#include "cmd/ui/prompt.h"
#include "state/lock.h"
#include "sync/files/layer_write.h"
#include "sync/files/textdiff.h"
#include "sync/lifecycle.h"
#include "sync/review.h"

/*
 * Makes the layer's file with the user's edit. That file differs from what the user saw if the sandbox has changed
 * it since, or if the review had merged it with the host's. Returns 0 if the edit does not fit.
 */
static int carry_edit(const struct copies *copies, struct dir_entry file, bool is_as_it_was, struct buf *result,
		      struct error *err)
{
	AUTO(buf) shown = { 0 };
	AUTO(buf) edited = { 0 };
	AUTO(buf) now = { 0 };
	if (copies_read_original(copies, COPY_SANDBOX, &shown) < 0 ||
	    copies_read(copies, COPY_SANDBOX, &edited) < 0 || content_load(file, &now) < 0)
		return 0;
	bool is_as_shown = buf_equal(&now, &shown);
	bool is_text = content_is_text(&shown) && content_is_text(&edited) && content_is_text(&now);
	int merged = is_text && !is_as_shown ? textdiff_merge(&shown, &edited, &now, result, err) : 0;
	if (merged || !(is_as_shown || is_as_it_was))
		return merged;
	buf_add(result, buf_text(&edited), edited.len);
	return 1;
}

/* Under the lock. Returns 1 if the edit is in the layer, and 0 if that has no place for it. */
static int write_edit(const struct pending *layer, const struct copies *copies, struct error *err)
{
	AUTO(versions) versions = versions_of(layer);
	const char *name = path_name(copies->file);
	int dir = cursor_parent(&versions.upper, copies->file, false);
	struct stat status;
	int entry = layer_stat(layer->sandbox.engine, dir, name, &status);
	if (entry <= LAYER_ABSENT)
		return 0;
	struct dir_entry file = { dir, name, status.st_mode };
	/* A file that the sandbox deleted comes back with the host's mode. */
	if (entry == LAYER_WHITEOUT)
		file_status(cursor_parent(&versions.host, copies->file, false), name, &status);
	if (!S_ISREG(status.st_mode))
		return 0;

	AUTO(buf) result = { 0 };
	struct stat_data now = stat_data_of(&status);
	AUTO_FREE char *version = copies_version(&now);
	int fits = carry_edit(copies, file, streq(version, copies->version), &result, err);
	if (fits > 0 && layer_write_file(&layer->workspace, copies->file, &result, status.st_mode & ALLPERMS) < 0)
		return fail_errno(err, "cannot write the sandbox's %s", copies->file);
	return fits;
}

/* A run or a restore may have come and gone while the tool was open. */
static int lock_and_write_edit(struct context *context, struct project *project, const struct pending *layer,
			       const struct copies *copies, struct error *err)
{
	struct sandbox *sandbox = &project->files.sandbox;
	if (sandbox->locked)
		return write_edit(layer, copies, err);
	if (sandbox->original)
		return fail(err, "the sandbox is in use");
	bool is_open = project_lock(project, false, err) == 0 &&
		       project_open(project, &context->owner, context->report, err) == 0 &&
		       lifecycle_normalize(project, err) == 0;
	int written = is_open ? write_edit(layer, copies, err) : -1;
	sandbox_unlock(sandbox);
	return written;
}

/* Returns whether all that the user did to the copies is now in the sandbox. */
static bool take_edit(struct context *context, struct project *project, const struct pending *layer,
		      const struct copies *copies)
{
	if (!copies_is_edited(copies, COPY_SANDBOX) || copies_are_for_merge(copies))
		return !copies_finish(copies, context->report);
	AUTO(error) err = { 0 };
	int written = lock_and_write_edit(context, project, layer, copies, &err);
	project->reviewed = false;
	if (written < 0) {
		AUTO_FREE char *path = copies_path(copies, COPY_SANDBOX);
		report_warning(context->report, "%s",
			       sandbox_holder(&project->files.sandbox) && !err.code ? "the sandbox is in use"
										    : err.text);
		report_warning(context->report,
			       "your edit to %s waits in %s, until a review or a sync can put it into the sandbox",
			       copies->file, path);
		return false;
	}
	if (written) {
		copies_forget_edit(copies, COPY_SANDBOX);
		report_note(context->report, "the sandbox's %s now has your edit", copies->file);
	} else {
		report_warning(context->report, "the sandbox no longer has a version of %s that your edit fits",
			       copies->file);
	}
	return !copies_finish(copies, context->report);
}

bool difftool_take_edits(struct context *context, struct projects *projects)
{
	bool all = true;
	vec_each(project, projects)
		project_each_layer(layer, project) {
			AUTO(strv) paths = { 0 };
			copies_list(context->user, layer, &paths);
			vec_each(path, &paths) {
				AUTO(copies) copies = COPIES_INIT;
				if (copies_open(&copies, *path))
					all &= take_edit(context, project, layer, &copies);
			}
		}
	return all;
}

struct session {
	struct context *context;
	struct tool *tool;
	struct projects *projects;
	size_t count; /* of the layer's files that have something to show */
	bool has_stopped;
	bool has_failed;
};

/* The two ends of a rename have the same contents. */
static bool is_offered(const struct change *change)
{
	return change_is_shown(change) && !change->moved_from && !change->moved_away &&
	       (has_contents(change->host.mode) || has_contents(change->ours.mode));
}

/* A tool has no way to say "no more files", so where there are many, the user is asked before each. */
static bool wants_to_see(struct session *session, const char *path)
{
	enum { FEW_FILES = 20, YES = 0, QUIT = 2 };
	const char *prompt = session->tool->settings.items[TOOL_PROMPT];
	if (!isatty(STDIN_FILENO) || !(*prompt ? streq(prompt, "true") : session->count > FEW_FILES))
		return true;
	AUTO_FREE char *shown = escape_path(path);
	AUTO_FREE char *text = xasprintf("Open %s [y,n,q]?", shown);
	int answer = question_pick(&(struct view){ stderr, false }, text, ARGV("yes", "no", "quit"));
	session->has_stopped = answer == QUIT;
	return answer == YES;
}

/* A symlink is shown as a file that holds its target, and a missing side as an empty file. */
static int open_change(struct session *session, struct project *project, const struct pending *layer,
		       const struct change *change, struct error *err)
{
	struct context *context = session->context;
	AUTO(versions) versions = versions_of(layer);
	AUTO(version) old = VERSION_INIT;
	AUTO(version) new = VERSION_INIT;
	int found = versions_load_old(&versions, change, &old, err);
	if (found > 0)
		found = versions_load_new(&versions, change, &new, err);
	if (found <= 0)
		return found;
	if (old.large >= 0 || new.large >= 0) {
		report_warning(context->report, "%s is too large to open in the diff tool", change->path);
		return 0;
	}
	if (version_same(&old, &new) == 1 || !wants_to_see(session, change->path))
		return 0;

	AUTO(copies) copies = COPIES_INIT;
	const struct buf *sides[COPY_COUNT] = { [COPY_HOST] = &old.bytes, [COPY_SANDBOX] = &new.bytes };
	if (copies_make(&copies, context->user, layer, change, sides, err) < 0)
		return -1;
	int code = tool_run(session->tool, &copies, err);
	if (code < 0)
		return -1;
	/* Under --against the file may be the host's, and an edit would end the comparison. */
	session->has_failed |= layer->against ? copies_finish(&copies, context->report)
					      : !take_edit(context, project, layer, &copies);
	/* As for git, any other code may only mean that the files differ. */
	if (tool_was_stopped(code) ||
	    (code && streq(session->tool->settings.items[TOOL_TRUST_EXIT_CODE], "true"))) {
		report_warning(context->report, "the diff tool ended with status %d, so no more files are opened",
			       code);
		session->has_stopped = session->has_failed = true;
	}
	return 0;
}

static int open_changes(struct session *session, struct project *project, struct pending *layer, struct error *err)
{
	AUTO(strv) paths = { 0 };
	vec_each(change, &layer->changes)
		if (is_offered(change))
			strv_add(&paths, change->path);
	session->count = paths.len;
	vec_each(path, &paths) {
		/* Taking an edit in ends the review that these paths came from. */
		const struct change *change = changes_find(&layer->changes, *path);
		if (change && !session->has_stopped &&
		    (tool_choose(session->tool, project, err) < 0 ||
		     open_change(session, project, layer, change, err) < 0 ||
		     review_projects(session->projects, err) < 0))
			return -1;
	}
	return 0;
}

int difftool_review(struct context *context, struct tool *tool, struct projects *projects, struct error *err)
{
	if (tool && tool_check(tool, projects, err) < 0)
		return -1;
	if (!context->policy->serving.on && !context->policy->dry_run && !context->policy->against)
		difftool_take_edits(context, projects);
	if (!tool)
		return 0;
	struct session session = { context, tool, projects };
	if (review_projects(projects, err) < 0)
		return -1;
	vec_each(project, projects)
		project_each_layer(layer, project)
			if (open_changes(&session, project, layer, err) < 0)
				return -1;
	return session.has_failed ? EXIT_NOT_ALL_DONE : 0;
}

#include "sync/checkpoint/restore.h"

#include <inttypes.h>

#include "base/sys/file.h"
#include "base/text.h"
#include "state/redacted.h"
#include "state/running.h"
#include "state/snapshots.h"
#include "sync/checkpoint/automatic.h"
#include "sync/checkpoint/combine.h"
#include "sync/checkpoint/numbered.h"
#include "sync/git/behind.h"
#include "sync/lifecycle.h"
#include "sync/live/live.h"

/* The record for --undo lists the checkpoint's label, this word or "", and the paths. */
#define WITH_IGNORED "ignored"

static int write_undo(const struct restoring *job, const struct sandbox *sandbox)
{
	AUTO(strv) fields = { 0 };
	strv_take(&fields, xasprintf("@%" PRId64, job->displaced));
	strv_add(&fields, job->with_ignored ? WITH_IGNORED : "");
	strv_extend(&fields, &job->paths);
	return file_replace_list(sandbox->dir, UNDO_LABEL, &fields, true);
}

int restoring_open_undo(struct restoring *job, const struct project *project, struct error *err)
{
	const struct sandbox *sandbox = &project->files.sandbox;
	AUTO(strv) fields = { 0 };
	if (file_read_list(sandbox->dir, UNDO_LABEL, &fields) < 0 || fields.len < 2 ||
	    !label_is_checkpoint(*fields.items))
		return 0;
	job->with_ignored = streq(fields.items[1], WITH_IGNORED);
	strv_add_all(&job->paths, (const char *const *)fields.items + 2);
	if (store_open(&job->store, sandbox->dir) < 0)
		return fail_errno(err, "cannot open %s/" CHECKPOINTS, sandbox->path);
	return numbered_find(&job->store, *fields.items, sandbox->label, &job->wanted, err) < 0 ? -1 : 1;
}

/* The checkpoint's commits may lack what was hidden then, and a review has to know why. */
static int hide_again(struct sandbox *sandbox, const struct manifest *wanted, bool is_running, struct error *err)
{
	AUTO(strv) patterns = { 0 };
	strv_extend(&patterns, &sandbox->hidden);
	if (wanted->entries.len)
		strv_merge(&patterns, &wanted->hidden);
	if (patterns.len == sandbox->hidden.len)
		return 0;
	if (is_running)
		return fail(err, "%s was hidden then, and can only be hidden again once the run has ended",
			    *vec_last(&patterns));
	return sandbox_set_hidden(sandbox, &patterns, err);
}

/* Bases are logged only between the start and the end of a run, so at rest the restore counts as one. */
static int prepare_layers(const struct restoring *job, struct project *project, struct owner *owner,
			  struct error *err)
{
	bool is_running = project_is_mounted(project);
	struct sandbox *git = &project->git.sandbox;
	if (job->wanted.git.entries.len && git->project && git->dir < 0 &&
	    (sandbox_create(git, err) < 0 || sandbox_reload(git, err) < 0 ||
	     project_open(project, owner, project->files.workspace.report, err) < 0))
		return -1;
	project_each_layer(layer, project)
		if (layer->workspace.upper >= 0 && !is_running && running_begin(&layer->sandbox, err) < 0)
			return -1;
	return 0;
}

static void report_gaps(struct restoring *job, struct project *project, const struct strv *ignored)
{
	struct report *report = project->files.workspace.report;
	vec_each(path, &job->lacking)
		report_warning(report, "%s was not restored, since there was no room to keep that version", *path);
	vec_each(path, ignored)
		report_warning(report, "%s was not restored, since git ignores it now", *path);
	strv_extend(&job->lacking, ignored);
	if (job->syncs == SYNCS_FORGOTTEN)
		report_warning(report, "some syncs since then are no longer on record, so the files that only they "
				       "changed were not restored");
	project->live.has_kept |= job->lacking.len || job->syncs == SYNCS_FORGOTTEN;
	vec_each(entry, &job->wanted.files.entries)
		if (entry->kind == ENTRY_UNFINISHED && !sandbox_is_git_path(&project->files.sandbox, entry->path) &&
		    (!job->paths.len || path_within_any(entry->path, &job->paths)))
			report_warning(report, "%s was open for writing then, so it may be incomplete",
				       entry->path);
}

/* Whether the host's directory has an entry that the manifest does not delete. */
static bool has_survivor(const struct manifest *manifest, int dir, const char *path)
{
	AUTO(strv) names = { 0 };
	dir_list(dir, &names);
	vec_each(name, &names) {
		AUTO_FREE char *child = path_join(path, *name);
		const struct manifest_entry *entry = manifest_find(manifest, child);
		if (!entry || entry->stat.mode || !entry->base.recorded)
			return true;
	}
	return false;
}

/* What the host has put into a directory since the checkpoint must not go with that directory. */
static void spare_host_files(const struct workspace *workspace, struct manifest *wanted)
{
	vec_each_reverse(entry, &wanted->entries) {
		if (S_ISDIR(entry->stat.mode) || !S_ISDIR(entry->base.stat.mode) || entry_is_left_out(entry))
			continue;
		AUTO_FD int dir = dir_walk(workspace->project, entry->path, false);
		if (dir < 0 || !has_survivor(wanted, dir, entry->path))
			continue;
		if (entry->stat.mode)
			entry->base.known = false;
		else
			*entry = (struct manifest_entry){ entry->path, ENTRY_DIRECTORY, entry->base.stat,
							  .base = entry->base };
	}
}

/*
 * A checkpoint without work would follow the host's checkout, and take the running command along. If the sandbox
 * has stayed behind on that checkpoint's commit, it goes on doing so.
 */
static int stay_behind(struct project *project, struct error *err)
{
	const struct sandbox *copy = &project->files.sandbox;
	AUTO(position) present = { 0 };
	AUTO(position) then = { 0 };
	position_load(&present, copy->original);
	position_load(&then, copy);
	if (!position_is_behind(&present) || position_is_behind(&then) ||
	    !head_is_same(&then.seen, &present.left) || project_has_git_file(project, "HEAD") ||
	    project_has_git_file(project, "logs/HEAD"))
		return 0;
	head_set(&then.left, then.seen.branch, then.seen.id);
	head_set(&then.own, then.seen.branch, then.seen.id);
	replace_text(&then.checked_out, xstrdup(then.seen.id));
	return position_save(&then, copy, err);
}

/* A run takes the secrets out of its layer's files as it starts, so one that has them cannot come in later. */
static void withhold_secrets(struct restoring *job, struct project *project)
{
	project_each_layer(layer, project) {
		AUTO(strv) withheld = { 0 };
		file_read_list(layer->sandbox.dir, REDACTED_PATHS, &withheld);
		strv_sort(&withheld);
		vec_each(entry, &checkpoint_layer(&job->wanted, project, layer)->entries) {
			struct dir_entry file = { job->store.files, entry->key.hex, entry->stat.mode };
			if (strv_has_sorted(&withheld, entry->path) && automatic_leave_out_secrets(entry, file))
				report_warning(
					layer->workspace.report,
					"%s stays as it is, since that version has secrets that this run is not shown",
					entry->path);
		}
	}
}

static int replace_layers(struct restoring *job, struct project *project, struct error *err)
{
	const struct sandbox *sandbox = &project->files.sandbox;
	AUTO(checkpoint) present = { 0 };
	AUTO(checkpoint) result = { 0 };
	AUTO(strv) ignored = { 0 };
	bool is_running = project_is_mounted(project);
	struct ignored_choice choice = { job->with_ignored && !job->paths.len,
					 job->with_ignored ? &job->paths : NULL };
	if ((job->displaced = automatic_displaced(project, &job->store, choice, &present, err)) < 0)
		return -1;
	project_each_layer(layer, project)
		spare_host_files(&layer->workspace, checkpoint_layer(&job->wanted, project, layer));
	combine_manifests(&present.files, &job->wanted.files, &job->paths, &result.files, &job->lacking, &ignored);
	combine_manifests(&present.git, job->paths.len ? &present.git : &job->wanted.git, &(struct strv){ 0 },
			  &result.git, &job->lacking, &ignored);
	if (job->is_undoable && write_undo(job, sandbox) < 0)
		return fail_errno(err, "cannot restore into %s", sandbox->path);
	if (live_begin_with(project, &job->store, &present, &result, err) < 0)
		return -1;
	store_unlock(&job->store);
	report_gaps(job, project, &ignored);

	AUTO(error) unreadable = { 0 };
	project->live.is_asked_for = project->live.is_restore = true;
	position_load(&project->position, sandbox);
	if (behind_keep_anew(&project->position, sandbox, &job->paths, err) < 0)
		return -1;
	if (!is_running || stay_behind(project, &unreadable) == 0)
		lifecycle_normalize(project, &unreadable);
	if (live_end(project, err) < 0)
		return -1;
	if (!job->is_undoable && snapshots_set_undo_label(sandbox->dir, NULL) < 0)
		return fail_errno(err, "cannot restore into %s", sandbox->path);
	return 0;
}

int restoring_apply(struct restoring *job, struct project *project, struct owner *owner, struct error *err)
{
	bool is_running = project_is_mounted(project);
	owner_override_modes(owner);
	if (is_running)
		withhold_secrets(job, project);
	if (hide_again(&project->files.sandbox, &job->wanted.files, is_running, err) < 0 ||
	    prepare_layers(job, project, owner, err) < 0 || replace_layers(job, project, err) < 0 ||
	    (!is_running && lifecycle_normalize(project, err) < 0))
		return -1;
	return 0;
}

void restoring_free(struct restoring *job)
{
	store_free(&job->store);
	checkpoint_free(&job->wanted);
	strv_free(&job->paths);
	strv_free(&job->lacking);
}

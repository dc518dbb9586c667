#include "sync/against.h"

#include "base/sys/file.h"
#include "sync/files/rename_detect.h"
#include "sync/review.h"

struct comparison {
	struct cursor ours;
	struct cursor theirs;
	struct changes changes;
};

static void comparison_free(struct comparison *self)
{
	cursor_free(&self->ours);
	cursor_free(&self->theirs);
	changes_free(&self->changes);
}

/* A sandbox shows its own version of a file, and not the merge that a sync would write. */
static struct stat_data shown_stat(struct cursor *upper, const struct change *change)
{
	struct stat status;
	if (!S_ISREG(change->ours.mode) || !(change->merged || change->conflict))
		return change->ours;
	file_status(cursor_parent(upper, change->path, false), path_name(change->path), &status);
	status.st_mode = synced_mode(status.st_mode);
	return stat_data_of(&status);
}

/* What cannot be read counts as different, and a patch then says why. */
static bool is_same(struct comparison *self, const struct change *change)
{
	mode_t mode = change->ours.mode;
	if (mode != change->host.mode || !mode || S_ISDIR(mode))
		return mode == change->host.mode;
	return change->ours.size == change->host.size &&
	       content_same(content_entry(&self->ours, change->path, mode),
			    content_entry(&self->theirs, change->path, mode)) == 1;
}

/* A side that has no change at the path, and so is NULL, shows the host's entry. */
static void compare(struct comparison *self, const struct change *ours, const struct change *theirs)
{
	struct change change = ours ? *ours : *theirs;
	change.host = theirs ? shown_stat(&self->theirs, theirs) : ours->host;
	change.ours = ours ? shown_stat(&self->ours, ours) : theirs->host;
	change.host_in_other = theirs;
	change.ours_on_host = !ours;
	if (ours && theirs) {
		change.internal &= theirs->internal;
		change.excluded &= theirs->excluded;
	}
	if (change.internal || (ours && theirs && is_same(self, &change)))
		return;

	/* What a sync would make of it has no meaning here. */
	change.content = NULL;
	change.held = change.waiting = change.moved_from = NULL;
	change.conflict = change.merged = change.container = change.moved_away = change.leads_out = false;
	change.path = xstrdup(change.path);
	vec_push(&self->changes, change);
}

static void compare_layers(struct pending *layer, const struct pending *other)
{
	AUTO(comparison) self = { CURSOR(layer->workspace.upper), CURSOR(other->workspace.upper) };
	vec_each(ours, &layer->changes)
		compare(&self, ours, changes_find(&other->changes, ours->path));
	vec_each(theirs, &other->changes)
		if (!changes_find(&layer->changes, theirs->path))
			compare(&self, NULL, theirs);
	changes_sort(&self.changes);
	changes_truncate(&layer->changes, 0);
	vec_each(change, &self.changes)
		vec_push(&layer->changes, *change);
	self.changes.len = 0;
	layer->against = &other->workspace;
}

/* Adds what one sandbox ignores and the other has a change in. Only its contents can show whether they differ. */
static void list_ignored_by_one(const struct project *one, const struct project *other, struct strv *paths)
{
	const char *last = NULL;
	vec_each(change, &other->files.changes) {
		const struct change *ignored =
			change->ignored ? NULL : changes_find_ignored(&one->files.changes, change->path);
		if (ignored && ignored->path != last)
			strv_add(paths, last = ignored->path);
	}
}

static int review_taking(struct project *project, const struct strv *paths, struct error *err)
{
	strv_extend(&project->ignoring.taken, paths);
	strv_sort(&project->ignoring.taken);
	return paths->len ? review_project(project, err) : 0;
}

int review_against(struct project *project, struct project *other, struct error *err)
{
	project->files_only = other->files_only = true;
	if (review_project(project, err) < 0 || review_project(other, err) < 0)
		return -1;
	AUTO(strv) uneven = { 0 };
	list_ignored_by_one(project, other, &uneven);
	list_ignored_by_one(other, project, &uneven);
	if (review_taking(project, &uneven, err) < 0 || review_taking(other, &uneven, err) < 0)
		return -1;
	repositories_free(&project->repositories);
	repositories_free(&project->new_repositories);
	project_each_layer(layer, project)
		compare_layers(layer, layer == &project->git ? &other->git : &other->files);
	rename_detect(&project->files.workspace, &project->files.changes);
	return 0;
}

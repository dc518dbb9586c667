#include "sync/files/baseline_update.h"

#include "base/path.h"
#include "base/sys/file.h"
#include "base/sys/tree.h"
#include "base/text.h"
#include "sync/files/baseline.h"

/* A change to some of the records. Only steps that replaced a regular file which was their base are considered. */
struct baseline_edit {
	bool (*applies_to)(const struct change *step, const struct base *base);
	void (*apply)(const struct journal *journal, const struct change *step, struct dir_entry host,
		      const struct stat_data *now, struct base *base);
};

static const struct change *find_step(const struct journal *journal, const struct baseline_edit *edit,
				      const struct baseline *baseline)
{
	const struct change *step = changes_find(&journal->steps, baseline->path);
	return step && step->host_is_base && S_ISREG(step->host.mode) && edit->applies_to(step, &baseline->base)
		       ? step
		       : NULL;
}

/* The usual case, with nothing to change, needs no free space. */
static int edit_baseline(const struct journal *journal, const struct baseline_edit *edit)
{
	int sandbox = journal->workspace->sandbox->dir;
	AUTO(cursor) host = CURSOR(journal->workspace->project);
	AUTO(baseline) baseline = { 0 };
	AUTO(baseline_draft) draft = baseline_draft_of(&baseline, sandbox);
	if (baseline_open(&baseline, sandbox) < 0)
		return -1;
	while (baseline.path) {
		const struct change *step = find_step(journal, edit, &baseline);
		const char *name = path_name(baseline.path);
		struct stat status;
		if (step && file_status(cursor_parent(&host, step->path, false), name, &status) == 0) {
			struct stat_data now = stat_data_of(&status);
			edit->apply(journal, step, (struct dir_entry){ host.dir, name, now.mode }, &now,
				    &baseline.base);
		}
		if (baseline_draft_add(&draft, baseline.path, &baseline.base) < 0 ||
		    baseline_advance(&baseline) < 0)
			return -1;
	}
	return baseline_draft_differs(&draft) ? baseline_draft_commit(&draft) : 0;
}

static bool is_partial(const struct change *step, const struct base *base)
{
	return step->partial;
}

static void take_applied_version(const struct journal *journal, const struct change *step, struct dir_entry host,
				 const struct stat_data *now, struct base *base)
{
	AUTO(buf) content = { 0 };
	if (!stat_data_matches(&step->ours, now) || now->ctime > journal->applied ||
	    content_load(host, &content) < 0)
		return;
	struct digest digest = content_digest(&content);
	if (baseline_keep_content(journal->workspace->sandbox->dir, &content, &digest) == 0)
		*base = (struct base){ .known = true, .stat = *now, .digest = digest };
}

int baseline_update_partial_steps(const struct journal *journal)
{
	vec_each(step, &journal->steps)
		if (step->partial && journal->applied)
			return edit_baseline(journal, &(struct baseline_edit){ is_partial, take_applied_version });
	return 0;
}

static bool lacks_digest(const struct change *step, const struct base *base)
{
	return base->known && !*base->digest.hex && !step->internal;
}

static void take_new_ctime(const struct journal *journal, const struct change *step, struct dir_entry host,
			   const struct stat_data *now, struct base *base)
{
	if (stat_data_matches(&step->host, now))
		base->stat = *now;
}

int baseline_update_restored_files(const struct journal *journal)
{
	bool discarded = journal->phase == PHASE_RESTORING && !journal->applied;
	return discarded ? 0 : edit_baseline(journal, &(struct baseline_edit){ lacks_digest, take_new_ctime });
}

static const char *earlier(const char *a, const char *b)
{
	return !a || (b && path_compare(b, a) < 0) ? b : a;
}

/* Any of step, old and current may be NULL. */
static struct base base_after_undo(const struct journal *journal, const struct change *step, const struct base *old,
				   const struct base *current)
{
	/* The discarded file may take the place of a kept one, and stems from that only if the versions agree. */
	if (step && !journal->applied && current && current->behind && S_ISREG(current->stat.mode) &&
	    !(old && streq(old->digest.hex, current->digest.hex)))
		return (struct base){ .behind = true, .stat = current->stat, .digest = current->digest };
	/* Discarding left the host alone, so a file that a later run has touched already has its true base. */
	if (current && (!step || (!journal->applied && !S_ISDIR(current->stat.mode))))
		return *current;
	/* A step had no record if its directory was new. That may exist now, so the step gets one. */
	return old ? *old : (struct base){ .known = step && !step->host.mode };
}

int baseline_update_for_undo(const struct journal *journal)
{
	int sandbox = journal->workspace->sandbox->dir;
	AUTO(baseline) current = { 0 };
	AUTO(baseline) old = { 0 };
	AUTO(baseline_draft) draft = baseline_draft_of(&current, sandbox);
	if (baseline_open(&current, sandbox) < 0 || baseline_open(&old, journal->dir) < 0 ||
	    baseline_link(journal->dir, sandbox, true) < 0)
		return -1;

	for (size_t next = 0;;) {
		const struct change *step = next < journal->steps.len ? &journal->steps.items[next] : NULL;
		const char *path = earlier(earlier(current.path, old.path), step ? step->path : NULL);
		if (!path)
			return baseline_draft_commit(&draft);
		bool in_steps = step && streq(step->path, path);
		bool in_old = same_text(old.path, path);
		bool in_current = same_text(current.path, path);
		struct base base = base_after_undo(journal, in_steps ? step : NULL, in_old ? &old.base : NULL,
						   in_current ? &current.base : NULL);
		if (baseline_draft_add(&draft, path, &base) < 0 || (in_old && baseline_advance(&old) < 0) ||
		    (in_current && baseline_advance(&current) < 0))
			return -1;
		next += in_steps;
	}
}
